from typing import Annotated

from store.questions.asking import Answer, At, Context, Controller, Limit, Offset, Row, Site, choose
from store.questions.coverage import moment_notes
from store.questions.selection import Sql, select
from store.questions.things import BY_NAME, as_of, brief_columns, by_position, load_things, parse_moment


def inventory(
    context: Context,
    kind: Annotated[
        str, "What to list, such as device, client, network, wlan or firewall_rule; schema names them all."
    ],
    at: At = "",
    controller: Controller = "",
    site: Site = "",
    fields: Annotated[str, "Comma-separated columns to show instead of the usual few."] = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Every thing of one kind, now or at a past time: by name, or for rules in the order of evaluation. To filter
    or aggregate, use sql.
    """
    moment = parse_moment(context, at)
    selection = select(context, controller, site, kind)
    declared = context.snapshot.kinds[str(selection.kind)]
    choices = list(dict.fromkeys(["key", *brief_columns(declared), *declared.columns, "attributes"]))
    picked = [choose("field", name.strip(), choices) for name in fields.split(",") if name.strip()]
    notes = moment_notes(context, selection, moment)
    order = by_position(moment) if declared.is_ordered else Sql(BY_NAME)
    things, total = load_things(context, selection.where, moment, order, context.rows_for(limit), offset)
    if picked:
        things = [{name: thing[name] for name in ("controller", "site", "name", *picked)} for thing in things]

    shown = ("name", *(picked or brief_columns(declared)))

    def brief(thing: Row) -> Row:
        return context.place(thing) | {name: None if thing[name] == [] else thing[name] for name in shown}

    return Answer(f"{declared.name}{as_of(context, moment)}: {total} in all.", things, notes, brief, total, offset)
