"""One call gives a rule's hits, whichever controller counts them, and says what the figure is."""

import pytest

from store.errors import BadArgumentError, NothingKnownError
from store.kinds.firewall import FirewallRule
from store.kinds.policies import HitCount
from tests.store.batches import write_all


def write_counts(store, **hits_by_firewall):
    """The rule web has these hits, idle has none, and uncounted has no count. The rules are in the parent domain."""
    rules = [FirewallRule(key=name, name=name) for name in ("web", "idle", "uncounted")]
    write_all(store, {"firewall_rule": rules}, site="global")
    now = store.clock.now()
    for firewall, hits in hits_by_firewall.items():
        counts = [
            HitCount(key=f"{firewall}/{rule}", name=f"hits of {rule}", rule=rule, hits=total, fetched_at=now)
            for rule, total in (("web", hits), ("idle", 0), ("default-action", 99))
        ]
        write_all(store, {"hit_count": counts, "firewall_rule": []}, site=firewall)


def totals(answer):
    return [(row["name"], row["total_as_fetched"]) for row in answer.rows]


def test_an_fmcs_rules_are_ranked_by_their_totals(store):
    write_counts(store, north=10, south=5)
    earlier = store.clock.now().isoformat()
    write_counts(store, north=20, south=5)

    answer = store.answer("metrics", metric="hits")
    assert totals(answer) == [("web", 25), ("idle", 0)]
    assert "totals as last fetched, not of the window" in answer.headline
    assert totals(store.answer("metrics", metric="hits", lowest=True, limit=1)) == [("idle", 0)]
    assert totals(store.answer("metrics", metric="hits", ref="web", until=earlier)) == [("web", 15)]
    assert totals(store.answer("metrics", metric="hits", site="south")) == [("web", 5), ("idle", 0)]
    assert totals(store.answer("metrics", ref="web")) == [("web", 25)]
    with pytest.raises(NothingKnownError, match="No samples"):
        store.answer("metrics", metric="hits", ref="uncounted")


def test_show_gives_a_total_and_does_not_take_unknown_for_zero(store):
    write_counts(store, north=10, south=5)
    assert [store.answer("show", ref=name).rows[0]["hits"] for name in ("web", "idle", "uncounted")] == [15, 0, None]


def test_samples_and_totals_share_pages_but_never_a_column(rig):
    for _ in range(3):
        rig.poll()
    write_counts(rig, north=10)
    whole = rig.answer("metrics", metric="hits", limit=100)
    assert [row["controller"] for row in whole.rows[:5]] == ["fw", "home", "fw", "home", "home"]
    assert all((row["total"] is None) != (row["total_as_fetched"] is None) for row in whole.rows)
    pages = [
        rig.answer("metrics", metric="hits", limit=limit, offset=offset) for offset, limit in ((0, 1), (1, 2), (3, 97))
    ]
    assert [row["key"] for page in pages for row in page.rows] == [row["key"] for row in whole.rows]
    assert {page.total for page in pages} == {len(whole.rows)}

    sampled = whole.rows[1]
    running_total = rig.one("SELECT max(total_hits) FROM firewall_rule_sample WHERE key = ?", sampled["key"])
    assert f"\nhits\t{running_total:.0f}\n" in rig.ask("show", ref=sampled["key"])


@pytest.mark.parametrize("arguments", [{"fields": "hits"}, {"sort": "-hit_count"}, {"where": "hits=0"}])
def test_inventory_points_at_the_call_that_gives_hits(store, arguments):
    write_counts(store, north=10)
    with pytest.raises(BadArgumentError, match="Ask metrics with metric=hits"):
        store.answer("inventory", kind="firewall_rule", **arguments)
