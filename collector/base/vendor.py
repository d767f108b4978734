"""The record in which a vendor declares itself. `collector/vendors.py` lists them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

lazy from collector.base.clock import Clock
lazy from collector.base.credentials import Credentials
lazy from collector.base.poll import Source
lazy from collector.base.settings import SourceSettings
lazy from store.secrets.fingerprints import Fingerprinter

type SourceClass = Callable[[SourceSettings, Credentials, Clock, Fingerprinter], Source]


@dataclass(frozen=True, kw_only=True)
class Vendor:
    """All that the config, the poller and the commands know about one type of controller."""

    # The value of `type` in the config.
    name: str
    # Returns the class that polls such a controller. It is a function, so that `--help` need not import that class.
    source_class: Callable[[], SourceClass]
    # The pace, unless the config sets another.
    requests_per_minute: float
    # The ways to sign in, each as the config keys that it needs, such as ("username", "password").
    sign_in_methods: tuple[tuple[str, ...], ...]
    # A pattern for the path of a web page, which is cut from an address that was copied from a browser.
    page_path_pattern: str
    # The config keys that only this type takes.
    own_config_keys: tuple[str, ...] = ()
    # What `init` and `check` advise if nothing sensible answers at the address, and if the account lacks rights.
    address_advice: str
    rights_advice: str
    # How `init` asks for a user name. None if this type has no user names.
    username_prompt: str | None = None
    # The config key of the secret that signs in without a user name.
    secret_without_username: Literal["api_key", "token"] = "api_key"
    # Whether signing in with a user name ends that account's other session, such as a running collector's.
    has_one_session_per_user: bool = False
