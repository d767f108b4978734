"""Pieces of SQL keep their meaning and their parameters, however they are put together."""

from datetime import UTC, datetime

import duckdb
import pytest

from analysis.query.sql_builder import EVERYTHING, Sql, compose, fetch, has_fields, in_, join, not_, or_
from analysis.text.times import Window
from store.reading.snapshot import Snapshot

NUMBERS = "range(1, 7) numbers(n)"


@pytest.fixture(scope="module")
def snapshot():
    with duckdb.connect() as connection:
        yield Snapshot(connection)


def numbers_where(snapshot, condition):
    """Return those of the numbers from 1 to 6 that meet a condition."""
    return [n for (n,) in fetch(snapshot, t"SELECT n FROM {condition.over(NUMBERS)} ORDER BY n")]


def test_parameters_stay_in_order_through_nesting(snapshot):
    table = compose(t"(SELECT n * {10} AS n FROM {NUMBERS:sql} WHERE n > {1})")
    source = or_([t"n = {20}", compose(t"n >= {40}")]).and_(t"n <> {50}").over(table).and_(t"n < {70}")
    order = join(", ", [t"n % {3}", t"n * {-1}"])
    query = t"SELECT n + {5} FROM {source} ORDER BY {order} LIMIT {2}"

    assert compose(query).parameters == [5, 10, 1, 20, 40, 50, 70, 3, -1, 2]
    assert fetch(snapshot, query) == [(65,), (45,)]


def test_both_sides_of_a_condition_are_bracketed(snapshot):
    low = Sql("n = 1 OR n = 2")
    even = Sql("n = 2 OR n = 4")

    assert numbers_where(snapshot, low.and_(even)) == [2]
    assert numbers_where(snapshot, or_([low, even]).and_(t"n > {1}")) == [2, 4]
    assert numbers_where(snapshot, not_(low)) == [3, 4, 5, 6]


@pytest.mark.parametrize("name", ["Alex's phone", "' OR true --", "what?", "{n}"])
def test_a_value_is_never_read_as_sql(snapshot, name):
    assert compose(t"SELECT {name}") == Sql("SELECT ?", [name])
    assert fetch(snapshot, t"SELECT {name}") == [(name,)]


@pytest.mark.parametrize("piece", [EVERYTHING, EVERYTHING.over(NUMBERS)], ids=["Sql", "Source"])
def test_an_f_string_refuses_a_piece_of_sql(piece):
    with pytest.raises(TypeError, match="t-string"):
        _ = f"SELECT {piece}"


@pytest.mark.parametrize("count", [0, 1, 2, 500])
def test_a_list_of_values_means_the_same_whatever_its_length(snapshot, count):
    values = list(range(5, 5 + count))
    expected = [n for n in (5, 6) if n in values]

    assert numbers_where(snapshot, in_("n", values)) == expected
    assert numbers_where(snapshot, in_("n::VARCHAR", [str(value) for value in values])) == expected


def test_none_of_no_conditions_holds(snapshot):
    assert numbers_where(snapshot, or_([])) == []


def test_a_window_leaves_out_its_start_and_takes_in_its_end(snapshot):
    window = Window(datetime.fromtimestamp(2, UTC), datetime.fromtimestamp(4, UTC))

    assert numbers_where(snapshot, EVERYTHING.and_within("to_timestamp(n)", window)) == [3, 4]


def test_fields_are_sought_as_they_are_stored():
    assert has_fields(type="group", online=True) == (
        """contains(fields, '"type":"group"') AND contains(fields, '"online":true')"""
    )
