"""The walk through nested groups, on groups that are plain names."""

from analysis.query.nested_groups import Link, Reached, walk_groups

MEMBERS = {"servers": ["web", "databases"], "databases": ["db1", "db2"], "all": ["servers", "db1"]}


def outwards(members):
    """Return a `links_from` that gives every link, as one that reads all groups at each level would."""
    links = [Link(member, group, group, group) for group in members for member in members[group]]
    return lambda keys: links


def test_each_group_is_reached_by_its_shortest_path_nearest_first():
    assert walk_groups(["db1"], outwards(MEMBERS)) == [
        Reached("databases", "db1", ()),
        Reached("all", "db1", ()),
        Reached("servers", "db1", ("databases",)),
    ]


def test_a_walk_inwards_asks_once_for_each_level():
    levels = []

    def members_of(groups):
        levels.append(set(groups))
        for group in groups:
            for member in MEMBERS[group]:
                yield Link(group, member, member, member if member in MEMBERS else None)

    paths = {reached.entity: reached.through for reached in walk_groups(["all"], members_of)}

    assert paths["db2"] == ("servers", "databases")
    assert levels == [{"all"}, {"servers"}, {"databases"}]


def test_a_group_comes_once_for_each_origin_unless_once_in_all_is_asked_for():
    def origins_of_servers(**options):
        walk = walk_groups(["web", "db2"], outwards(MEMBERS), **options)
        return [reached.origin for reached in walk if reached.entity == "servers"]

    assert origins_of_servers() == ["web", "db2"]
    assert origins_of_servers(once_per_origin=False) == ["web"]


def test_groups_that_contain_each_other_end_the_walk():
    assert walk_groups(["a"], outwards({"a": ["b"], "b": ["a"]})) == [Reached("b", "a", ()), Reached("a", "a", ("b",))]
