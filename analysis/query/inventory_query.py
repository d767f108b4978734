"""The queries behind `inventory`: the entities of one kind, filtered, sorted or counted in groups."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from analysis.answers.answer import Row
from analysis.answers.context import ALL_ROWS, Context
from analysis.query.entity_rows import BY_NAME, by_position, load_entities
from analysis.query.filters import Condition
from analysis.query.inventory_fields import Field
from analysis.query.object_search import holder_kinds, objects_holding
from analysis.query.paging import Page, fetch_page
from analysis.query.selection import Selection
from analysis.query.sql_builder import EVERYTHING, Source, Sql, compose, fetch, in_, join, not_, or_
from analysis.query.text_search import has_any
from store.catalogue import Kind

# The size of a group, which can be sorted by like a column.
COUNT = Field("count", "BIGINT", "count(*)")


class Sort(NamedTuple):
    """A field to sort by."""

    field: Field
    # "asc" or "desc".
    direction: str


@dataclass(frozen=True)
class InventoryQuery:
    """A request for the entities of one kind. It reads the kind's view, whose alias is `t`."""

    context: Context
    kind: Kind
    selection: Selection
    at: datetime | None
    conditions: list[Condition]
    group_by: list[Field]
    sorts: list[Sort]

    @cached_property
    def used_fields(self) -> list[Field]:
        """The fields that it filters, groups or sorts by."""
        filtered_by = [condition.field for condition in self.conditions]
        sorted_by = [sort.field for sort in self.sorts]
        return filtered_by + self.group_by + sorted_by

    @property
    def repeats_inherited_rules(self) -> bool:
        """Whether a rule comes once for each policy that lists it.

        An FMC's policy also lists the rules that it inherits. Unless the request uses the field `policy`, each rule
        comes only once.
        """
        return self.kind.is_ordered and any(field.name == "policy" for field in self.used_fields)

    def load(self, limit: int, offset: int) -> Page[Row]:
        """Return a page of the entities that meet the conditions, in order."""
        if self.used_fields:
            return self._load_through_view(limit, offset)
        order = by_position(self.at) if self.kind.is_ordered else Sql(BY_NAME)
        return load_entities(self.context, self.selection.where, self.at, order, limit, offset)

    def count_groups(self) -> list[Row]:
        """Return each group's values and its count: in the order asked for, and otherwise the largest first.

        Grouped by network, a row is {"network": "IoT", "count": 12}.
        """
        order = []
        for field, direction in self.sorts:
            # A sort key is not among the grouped columns, so SQL needs an aggregate around it. The count is one.
            sort_key = field.expression if field.name == COUNT.name else f"any_value({field.sort_key})"
            order.append(f"{sort_key} {direction}")
        order.append("count(*) DESC")
        # Ties go by each group's value: first in natural order, then exactly, by the number of its column.
        for column_number, field in enumerate(self.group_by, 1):
            order += [f"any_value({field.sort_key})", str(column_number)]

        fields = [*self.group_by, COUNT]
        columns = ", ".join(field.expression for field in fields)
        query = t"SELECT {columns:sql} FROM {self._matching_rows} GROUP BY ALL ORDER BY {', '.join(order):sql}"
        names = [field.name for field in fields]
        return [dict(zip(names, row, strict=True)) for row in fetch(self.context.snapshot, query)]

    def has_any_row(self, test: Sql) -> bool:
        """Return whether any selected entity meets a test. The request's own conditions are ignored."""
        return bool(fetch(self.context.snapshot, t"SELECT 1 FROM {self._all_rows.and_(test)} LIMIT 1"))

    def values_of(self, field: Field) -> list[Any]:
        """Return the values that a field has, the commonest first. The request's own conditions are ignored."""
        expression = f"unnest({field.expression})" if field.is_list else field.expression
        values = t"SELECT {expression:sql} AS value FROM {self._all_rows}"
        rows = fetch(
            self.context.snapshot, t"SELECT value FROM ({values}) GROUP BY value ORDER BY count(*) DESC, value"
        )
        return [value for (value,) in rows]

    def names_matching_through_objects(self) -> list[str]:
        """Return the names of the entities that would match too, if the objects that they name were spelt out.

        For example, sources=10.0.0.5 misses a rule whose source is a group that holds that address. Such a rule is
        returned; those that match already are not.
        """
        widened = self._all_rows
        is_widened = False
        for condition in self.conditions:
            if object_test := self._refers_to_matching_object(condition):
                widened = widened.and_(or_([condition.sql, object_test]))
                is_widened = True
            else:
                widened = widened.and_(condition.sql)
        if not is_widened:
            return []
        others = widened.and_(not_(self._meets_conditions))
        return [name for (name,) in fetch(self.context.snapshot, t"SELECT name FROM {others} ORDER BY name")]

    def _refers_to_matching_object(self, condition: Condition) -> Sql | None:
        """Return a test that the condition's field refers to an object or group with the address or port sought.

        It is None if the condition is negated, if its field cannot refer to such objects, or if no object has it.
        """
        field = condition.field
        kinds = holder_kinds(self.context, "addresses") + holder_kinds(self.context, "ports")
        if condition.is_negated or not field.key_expression or set(field.refers_to).isdisjoint(kinds):
            return None
        controllers = {feed.controller for feed in self.selection.feeds}
        keys = set()
        for sought in condition.sought:
            keys |= {stand_in.key for stand_in in objects_holding(self.context, controllers, self.at, sought).values()}
        if not keys:
            return None
        # `key_expression` is the SQL for the key, or the list of keys, of what the field refers to.
        key_list_sql = field.key_expression if field.is_list else f"[{field.key_expression}]"
        return has_any(key_list_sql, list(keys))

    def _load_through_view(self, limit: int, offset: int) -> Page[Row]:
        """Return a page of entities. The view picks and orders them, and only those on the page are loaded."""
        # Only rules have a policy and a position. The NULLs give other kinds rows of the same shape.
        placement = "t.policy, t.position" if self.kind.is_ordered else "NULL, NULL"
        columns = f"t.controller, t.site, t.key, {placement}"
        snapshot = self.context.snapshot
        page = fetch_page(snapshot, columns, self._matching_rows, self._order(), limit, offset, is_costly=True)

        keys = [key for _controller, _site, key, _policy, _position in page.items]
        loaded = load_entities(
            self.context, self.selection.where.and_in("key", keys), self.at, Sql("entity_id"), ALL_ROWS
        )
        by_identity = {(row["controller"], row["site"] or "", row["key"]): row for row in loaded.items}
        rows = []
        for controller, site, key, policy, position in page.items:
            row = dict(by_identity[controller, site, key])
            if self.kind.is_ordered:
                # This may be its place in a policy that inherits it.
                row |= {"policy": policy, "position": position}
            rows.append(row)
        return Page(rows, page.total)

    def _order(self) -> Sql:
        """Return the ORDER BY clause: the sorts asked for, then rules as they are evaluated and the rest by name."""
        order = [Sql(f"{field.sort_key} {direction} NULLS LAST") for field, direction in self.sorts]
        if self.kind.is_ordered:
            # Where sites inherit, a policy lists rules from other sites. Sorting by site would split it, so there
            # every rule sorts as if it had no site.
            controllers = self.context.snapshot.controller_types
            inheriting = [name for name in controllers if self.context.vendor(name).sites_inherit]
            site = t"if({in_('t.controller', inheriting)}, '', t.site)"
            order.append(compose(t"t.controller, {site}, t.policy, t.position"))
        else:
            order.append(Sql("lower(t.name)"))
        order.append(Sql("t.controller, t.site, t.key"))
        return join(", ", order)

    @cached_property
    def _all_rows(self) -> Source:
        """The selected part of the view, before any condition."""
        name = self.kind.name
        view = t'"{name:sql}_at"({self.at})' if self.at else t'"{name:sql}"'
        # The selection's condition is written for the stored tables, which have a `kind` and "" for no site.
        rows = t"SELECT * REPLACE (coalesce(site, '') AS site), '{name:sql}' AS kind FROM {view}"
        # The view has a rule once for each policy that lists it. Keep only the row with the lowest position.
        if self.kind.is_ordered and not self.repeats_inherited_rules:
            rows += t" QUALIFY row_number() OVER (PARTITION BY controller, site, key ORDER BY position, policy) = 1"
        return self.selection.where.over(compose(t"({rows}) t"))

    @cached_property
    def _meets_conditions(self) -> Sql:
        """A test that a row meets all of the conditions."""
        where = EVERYTHING
        for condition in self.conditions:
            where = where.and_(condition.sql)
        return where

    @property
    def _matching_rows(self) -> Source:
        """The rows of the view that meet the conditions."""
        return self._all_rows.and_(self._meets_conditions)
