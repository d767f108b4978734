"""People read a list as its members and an edit of one as its differences. Scripts get exact values."""

import json

import pytest

from analysis.changes.change import Change
from analysis.text.lists import format_list, format_list_edit, readable_summary
from store.kinds.firewall import AddressObject
from tests.store.batches import forward, write, write_all
from yesternet.notifications.lines import change_line
from yesternet.output import print_answer
from yesternet.report.page import render_report
from yesternet.terminal_output import print_in_colour


@pytest.mark.parametrize(
    ("members", "shown"),
    [
        (["db-primary", "db-replica"], "db-primary, db-replica"),
        (["a, b"], '"a, b"'),
        (['"a"', "", " b", "c]"], '"\\"a\\"", "", " b", "c]"'),
        ([], "(empty)"),
        (["(empty)"], '"(empty)"'),
        ([1, True, {"a": [1]}], '1, true, {"a":[1]}'),
    ],
)
def test_a_list_reads_only_one_way(members, shown):
    assert format_list(members) == shown


@pytest.mark.parametrize(
    ("summary", "shown"),
    [
        ('type=group, members=["a","b"], ports=["80"]', "type=group, members=[a, b], ports=80"),
        ('members=["a, action=allow"]', 'members="a, action=allow"'),
        ('members=["x=[1]","y"], z=1', 'members=["x=[1]", y], z=1'),
        ('more_conditions=days: ["mon","tue"]; users: ["a; b"]', 'more_conditions=days: [mon, tue]; users: "a; b"'),
        ("policy=[draft] rules", "policy=[draft] rules"),
    ],
)
def test_a_list_in_a_summary_stays_apart_from_its_neighbours(summary, shown):
    assert readable_summary(summary) == shown


@pytest.mark.parametrize(
    ("old", "new", "before", "after"),
    [
        ("abc", "bcd", "-a", "+d, 2 unchanged"),
        ("ab", "abcd", None, "+c, +d, 2 unchanged"),
        ("aab", "ab", "-a", "2 unchanged"),
        ("ab", "ba", "a, b", "b, a (reordered)"),
        ("abcd", "acbd", "b, c", "c, b (reordered; 2 more in place)"),
        ("ab", "bac", None, "+c, 2 kept in another order"),
        ("a", "b", "a", "b"),
        ("", "a", "(empty)", "a"),
    ],
)
def test_an_edit_shows_what_went_and_what_came(old, new, before, after):
    assert format_list_edit(list(old), list(new)) == (before, after)


def test_people_get_the_differences_and_scripts_both_lists(store, capsys):
    old = ["db-old", "db-primary", "x, y"]
    new = ["db-primary", "db-reporting", "x, y"]
    for members in (old, new):
        write_all(store, {"address_object": [AddressObject(key="g", name="db", members=members)]})
    now = store.clock.now()
    answer = store.answer("what_changed")

    assert "\t-db-old\t+db-reporting, 2 unchanged" in store.ask("what_changed")
    assert 'members\tdb-primary, db-reporting, "x, y"\n' in store.ask("show", ref="db")
    assert change_line(store.context(), Change(**answer.rows[0])).endswith(
        "members -db-old, +db-reporting, 2 unchanged"
    )
    assert "<del>-db-old</del><ins>+db-reporting, 2 unchanged</ins>" in render_report(store.context())

    print_answer(answer, now, "json")
    [row] = json.loads(capsys.readouterr().out)
    assert [json.loads(row["old_value"]), json.loads(row["new_value"])] == [old, new]
    print_answer(store.answer("inventory", kind="address_object"), now, "csv")
    assert '"[""db-primary"", ""db-reporting"", ""x, y""]"' in capsys.readouterr().out
    assert json.dumps(new) in store.ask("sql", query="SELECT members FROM address_object")


def test_a_terminal_does_not_call_a_list_unset_when_nothing_was_removed(capsys):
    header = ["between", "category", "kind", "name", "change", "before", "after"]
    print_in_colour("", [header, ["noon", "config", "address_object", "db", "members", "", "+c, 2 unchanged"]], [])
    assert "members: +c, 2 unchanged" in capsys.readouterr().out


def test_a_text_that_looks_like_a_list_stays_text(store):
    write(store, [forward("web", name='["a","b"]')])
    write(store, [forward("web", name='["a","c"]')])
    assert '\tname\t["a","b"]\t["a","c"]' in store.ask("what_changed")
