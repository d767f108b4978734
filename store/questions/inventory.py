from typing import Annotated

from store.questions.asking import Answer, At, Context, Controller, Limit, Offset, Row, Site, choose
from store.questions.coverage import moment_notes
from store.questions.selection import Sql, select
from store.questions.things import BY_NAME, as_of, load_things, parse_moment


def inventory(
    context: Context,
    kind: Annotated[str, "What to list, such as device, client, network, wlan or port_forward."],
    at: At = "",
    controller: Controller = "",
    site: Site = "",
    fields: Annotated[str, "Comma-separated columns to show instead of the usual few."] = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Every thing of one kind, now or at a past time, by name. To filter or aggregate, use sql."""
    moment = parse_moment(context, at)
    selection = select(context, controller, site, kind)
    declared = context.snapshot.kinds[str(selection.kind)]
    choices = ["key", *declared.columns, "attributes"]
    picked = [choose("field", name.strip(), choices) for name in fields.split(",") if name.strip()]
    notes = moment_notes(context, selection, moment)
    things, total = load_things(context, selection.where, moment, Sql(BY_NAME), context.rows_for(limit), offset)
    if picked:
        things = [{name: thing[name] for name in ("controller", "site", "name", *picked)} for thing in things]

    def brief(thing: Row) -> Row:
        return context.place(thing) | {name: thing[name] for name in ("name", *(picked or declared.brief))}

    return Answer(f"{declared.name}{as_of(context, moment)}: {total} in all.", things, notes, brief, total, offset)
