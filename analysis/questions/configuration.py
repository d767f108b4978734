from analysis.answers.question import Answer, At, Context, Controller, Limit, Offset, Site
from analysis.query.entities import as_of, load_entities, parse_at
from analysis.query.freshness import notes_for_time
from analysis.query.selection import select
from analysis.query.sql import Sql
from analysis.questions.declaration import question

_COMMON = ("controller", "site", "kind", "key", "name", "policy", "position", "attributes")


@question()
def configuration(
    context: Context, controller: Controller = "", at: At = "", site: Site = "", limit: Limit = 0, offset: Offset = 0
) -> Answer:
    """Everything that admins have set, kind by kind, without the state. It is a resource and an export, not a tool."""
    when = parse_at(context, at)
    settings = {
        kind.name: [column for column in kind.columns.values() if column.tracking == "config"]
        for kind in context.snapshot.kinds.values()
    }
    kinds = [
        kind.name
        for kind in context.snapshot.kinds.values()
        if kind.membership == "config" or kind.name in ("system", "device", "client")
    ]
    selection = select(context, controller, site).about(kinds)
    notes = notes_for_time(context, selection, when)
    # A client that nobody has named, reserved or blocked is no configuration.
    where = selection.where.and_in("kind", kinds).and_(
        "kind <> 'client' OR (fields->>'blocked') = 'true' OR attributes <> '{}' "
        "OR coalesce(fields->>'name', fields->>'fixed_ip', fields->>'note') IS NOT NULL"
    )
    order = Sql("controller, list_position(?, kind), site, lower(name), entity_id", [kinds])
    things, total = load_entities(context, where, when, order, context.rows_for(limit), offset)
    for number, thing in enumerate(things):
        kind = context.snapshot.kinds[thing["kind"]]
        # In a kind that is itself configuration, quiet columns restate it.
        quiet = [
            column for column in kind.columns.values() if column.tracking == "quiet" and kind.membership == "config"
        ]
        columns = [*settings[kind.name], *quiet]
        kept = {*_COMMON, *(column.name for column in columns), *(c.key_name for c in columns if c.refers_to)}
        things[number] = {name: value for name, value in thing.items() if name in kept}
    return Answer(f"The configuration{as_of(context, when)}: {total} things.", things, notes, None, total, offset)
