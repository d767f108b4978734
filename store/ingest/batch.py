"""What the collector hands to the store after a poll, and what it gets back for the next one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from store.ingest.listing import Fields, Listing, Status

# The site of what belongs to the whole controller.
NO_SITE = ""

# Which of a controller's feeds is meant.
type SiteAndKind = tuple[str, str]


@dataclass(frozen=True)
class Failure:
    """Why a kind could not be listed at all."""

    status: Status
    error: str


@dataclass
class FeedRead:
    """One attempt to list a kind in a site."""

    kind: str
    site: str
    result: Listing | Failure
    finished_at: datetime
    # How often this kind is meant to be read. It decides when the feed counts as overdue.
    interval: timedelta


@dataclass
class Batch:
    """One poll of one controller. It is stored whole or not at all."""

    controller: str
    # The controller's type, as in the config.
    type: str
    started_at: datetime
    # From the config: controllers of one group share an address space.
    group: str | None = None
    # The version of the controller's software.
    version: str | None = None
    # The id that the controller's software gives itself. Clones share it, and a reinstallation changes it.
    instance_id: str | None = None
    # From the config: the `ControllerIds.replacement_code` by which the user accepts that the hardware is new.
    replacement: str | None = None
    reads: list[FeedRead] = field(default_factory=list)


@dataclass(frozen=True)
class PollState:
    """What earlier polls of a controller left behind."""

    sites: list[str] = field(default_factory=list)
    first_good_at: dict[SiteAndKind, datetime] = field(default_factory=dict)
    last_good_at: dict[SiteAndKind, datetime] = field(default_factory=dict)
    last_attempt_at: dict[SiteAndKind, datetime] = field(default_factory=dict)
    # The last `Listing.cursor` and `Listing.learned` that each feed gave.
    cursors: dict[SiteAndKind, str] = field(default_factory=dict)
    learned: dict[SiteAndKind, str] = field(default_factory=dict)
    # The last size of each list, as in `Listing.sizes`, that has ever been read.
    sizes: dict[SiteAndKind, dict[str, int]] = field(default_factory=dict)
    # Whether a removal waits for another listing to confirm it.
    awaits_confirmation: dict[SiteAndKind, bool] = field(default_factory=dict)
    # Given a kind that belongs to no site: the fields of its current entities, by key.
    stored_fields: Callable[[str], dict[str, Fields]] = lambda kind: {}
