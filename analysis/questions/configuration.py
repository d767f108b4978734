"""The question `configuration`: everything that admins have set. It backs an export and a resource, not a tool."""

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import At, Controller, Limit, Offset, Site
from analysis.answers.context import Context
from analysis.query.entity_rows import load_entities
from analysis.query.freshness import notes_for_time
from analysis.query.point_in_time import as_of, parse_at
from analysis.query.selection import select
from analysis.query.sql_builder import Sql, compose
from analysis.questions.declaration import question
from store.catalogue import Kind, kinds_with

_ALWAYS_KEPT_COLUMNS = ("controller", "site", "kind", "key", "name", "policy", "position", "attributes")
# These come and go by themselves, but admins give them settings.
_OTHER_CONFIGURED_KINDS = ("system", "device", "client")
# A client that nobody has named, reserved or blocked is no configuration.
_IS_CONFIGURED = Sql(
    "kind <> 'client' OR (fields->>'blocked') = 'true' OR attributes <> '{}' "
    "OR coalesce(fields->>'name', fields->>'fixed_ip', fields->>'note') IS NOT NULL"
)


@question(summary="List everything that admins have set.")
def configuration(
    context: Context, controller: Controller = "", at: At = "", site: Site = "", limit: Limit = 0, offset: Offset = 0
) -> Answer:
    """Everything that admins have set, kind by kind, without the state. It is a resource and an export, not a tool."""
    when = parse_at(context, at)
    kinds = list(kinds_with(context.snapshot.kinds, _has_settings))
    selection = select(context, controller, site).with_feeds_of(kinds)
    notes = notes_for_time(context, selection, when)

    where = selection.where.and_in("kind", kinds).and_(_IS_CONFIGURED)
    order = compose(t"controller, list_position({kinds}, kind), site, lower(name), entity_id")
    entities, total = load_entities(context, where, when, order, context.row_limit(limit), offset)

    kept_columns = {name: _setting_columns(context.snapshot.kinds[name]) for name in kinds}
    rows: list[Row] = []
    for entity in entities:
        rows.append({name: value for name, value in entity.items() if name in kept_columns[entity["kind"]]})
    return Answer(f"The configuration{as_of(context, when)}: {total} things.", rows, notes, total=total, offset=offset)


def _has_settings(kind: Kind) -> bool:
    """Return whether admins create or configure the entities of a kind."""
    # `membership` is how the addition or removal of such an entity is logged: "config" if it is an admin's doing.
    return kind.membership == "config" or kind.name in _OTHER_CONFIGURED_KINDS


def _setting_columns(kind: Kind) -> set[str]:
    """Return the names of a kind's columns that identify an entity or hold what an admin has set."""
    names = set(_ALWAYS_KEPT_COLUMNS)
    for column in kind.columns.values():
        # A quiet column only restates another. In a kind that admins create, it is therefore a setting too.
        restates_a_setting = column.tracking == "quiet" and kind.membership == "config"
        if column.tracking == "config" or restates_a_setting:
            names.add(column.name)
            if column.refers_to:
                # A reference has two columns, such as network for the name and network_key for the key.
                names.add(column.key_name)
    return names
