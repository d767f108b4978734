"""The firewall in both its models: zone policies, and the legacy rules that came before them.

A site that has moved to zones answers the legacy route with an empty list, so both are always read.
"""

import contextlib
from collections.abc import Callable, Mapping, Set

from collector.base.errors import ControllerError, ReadError, UnsupportedError
from collector.unifi.api import SiteApi
from collector.unifi.legacy_rules import LEGACY_RULES, read_legacy_rules
from collector.unifi.zone_policies import ZONE_POLICIES, fetch_zone_policies, is_migrated, read_zone_policies
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.kinds.firewall import Firewall, FirewallRule

_READERS_BY_MODEL: dict[str, Callable[[SiteApi], Listing]] = {"zone": read_zone_policies, "legacy": read_legacy_rules}


def read_firewall_model(api: SiteApi) -> Listing:
    """Return which of the two models the site enforces."""
    policies = None
    with contextlib.suppress(UnsupportedError):
        policies = fetch_zone_policies(api)
    # A site that began with zones was never migrated, and one that was may not say so.
    is_zoned = bool(policies) or is_migrated(api)
    was_zoned = api.previous_sizes(Firewall).get("zone model")
    # `policies` is None if the route is not served. That must not be stored as a return to legacy rules.
    if was_zoned and not is_zoned and policies is None:
        raise UnsupportedError("this controller no longer serves its zone policies")
    firewall = Firewall(key="firewall", name="Firewall", model="zone" if is_zoned else "legacy")
    # The size is only a flag, 1 or 0, from which the next poll gets `was_zoned`.
    return Listing([firewall], sizes={"zone model": int(is_zoned)})


def read_firewall_rules(api: SiteApi) -> Listing:
    """Return the rules of both models: zone policies and legacy rules.

    If one model's list cannot be read, the other's rules are still returned. Raise if neither can be read, or if the
    one that can is empty and the other may have rules.
    """
    merged = Listing()
    listings: dict[str, Listing] = {}
    errors: list[ReadError] = []
    for model, read in _READERS_BY_MODEL.items():
        try:
            listings[model] = read(api)
        except ControllerError:
            raise
        except ReadError as error:
            errors.append(error)
            had_rules = api.previous_sizes(FirewallRule).get(model)
            # A model that is not served, and had no rules, is no problem.
            if had_rules or not isinstance(error, UnsupportedError):
                merged.problems.add(f"{model} rules: {error}")
        else:
            _merge_into(merged, model, listings[model])

    # With one model unreadable, an empty list from the other would read as "no firewall rules".
    is_misleading = bool(errors) and bool(merged.problems.messages) and not any(merged.sizes.values())
    if not listings or is_misleading:
        failures = [error for error in errors if not isinstance(error, UnsupportedError)]
        raise failures[0] if failures else errors[0]

    # The store must not remove the rules of a model whose list failed or was cut off.
    whole_models = {model for model, listing in listings.items() if not listing.problems.is_cut}
    merged.problems.is_in_unread_part = lambda fields: fields["model"] not in whole_models
    merged.comparison = _comparison_rules(listings)
    return merged


def _merge_into(merged: Listing, model: str, listing: Listing) -> None:
    """Add one model's listing to `merged`, which collects the zone policies and the legacy rules."""
    merged.entities += listing.entities
    merged.orders |= listing.orders
    merged.samples |= listing.samples
    # The store doubts a list whose size drops suddenly. An unread row has not gone, so it counts.
    merged.sizes[model] = len(listing.entities) + len(listing.problems.unread_keys)
    merged.problems.unread_keys += listing.problems.unread_keys
    merged.problems.junk_rows += listing.problems.junk_rows
    merged.problems.messages += listing.problems.messages
    # Only zone policies have these two.
    merged.cursor = merged.cursor or listing.cursor
    merged.learned = merged.learned or listing.learned


def _comparison_rules(listings: Mapping[str, Listing]) -> ComparisonRules:
    """Return how the store is to compare this poll's firewall rules, of both models, with those that it holds.

    `listings` has the listing of each model that could be read, by the name that its rules have in the column `model`.
    """

    def unlogged_fields(fields: Fields) -> Set[str]:
        listing = listings.get(fields["model"])
        return listing.comparison.unlogged_fields(fields) if listing else frozenset()

    return ComparisonRules(
        named_attributes=ZONE_POLICIES.named_attributes | LEGACY_RULES.named_attributes,
        covered_by={**ZONE_POLICIES.covered_by, **LEGACY_RULES.covered_by},
        unlogged_fields=unlogged_fields,
        # A policy with `derived_from` only mirrors another, for its return traffic.
        is_routine=lambda fields: bool(fields.get("derived_from")),
        is_built_in=lambda fields: bool(fields.get("generated")),
        stable_id_attribute="external_id",
    )
