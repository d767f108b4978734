"""Answers the resources whose URIs start with fmc://, each of which lists one kind on one FMC."""

from analysis.answers.answer import Answer
from analysis.answers.context import Context
from analysis.query.entity_rows import BY_NAME, load_entities
from analysis.query.freshness import notes_for_time
from analysis.query.last_event_times import resolve_event_time
from analysis.query.point_in_time import as_of, parse_at
from analysis.query.ref_lookup import entities_called
from analysis.query.selection import select
from analysis.query.sql_builder import Sql
from analysis.text.choices import unknown_choice_error
from store.errors import BadArgumentError, NothingKnownError


def list_fmc_kind(kind: str, context: Context, parameters: dict[str, str], offset: int) -> Answer:
    """Return one page of an FMC's entities of one kind.

    The parameters are those in the URI, and all are optional: controller, domain, at, and the name of a firewall.
    """
    controller = _choose_fmc(context, parameters.get("controller", ""))
    domain = parameters.get("domain", "")
    # A time such as "last deployment" is first replaced by the time of that event.
    at_text, notes = resolve_event_time(context, parameters.get("at", ""), controller, domain)
    at = parse_at(context, at_text)

    # The system is the FMC itself, which is in no domain.
    site = "" if kind == "system" else domain
    selection = select(context, controller, site, kind)
    notes += notes_for_time(context, selection, at)
    where = selection.where
    if "name" in parameters:
        firewalls = entities_called(context, select(context, controller, domain, "device"), parameters["name"], at)
        if len(firewalls) > 1:
            raise unknown_choice_error("single firewall", parameters["name"], (firewall.name for firewall in firewalls))
        where = where.and_(t"(fields->>'device') = {firewalls[0].key}")

    rows, total = load_entities(context, where, at, Sql(BY_NAME), context.max_rows, offset)
    return Answer(f"{kind}{as_of(context, at)}: {total} in all.", rows, notes, total=total, offset=offset)


def _choose_fmc(context: Context, name: str) -> str:
    """Return the name of the FMC that is meant.

    `name` is the one given in the URI. It may be empty if questions that name no controller cover just one FMC.
    """
    # Of the vendors, only the FMC deploys policies.
    fmcs = [
        controller for controller in context.snapshot.controller_types if context.vendor(controller).deploys_policies
    ]
    if not fmcs:
        raise NothingKnownError("Not collected: this store has no FMC.")
    if name in fmcs:
        return name
    default_fmcs = {feed.controller for feed in select(context).feeds if feed.controller in fmcs}
    if not name and len(default_fmcs) == 1:
        return default_fmcs.pop()
    raise BadArgumentError(f"Add ?controller= with one of: {', '.join(sorted(fmcs))}.")
