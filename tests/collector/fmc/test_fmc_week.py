from datetime import timedelta

from simulator.fmc.week import Week


def test_each_incident_of_the_week_is_stored_with_its_actor(rig_for, clock):
    week = Week(clock.now() + timedelta(days=7))
    rig = rig_for(week.fmc_state)
    for hours in (168, 72, 53, 0):
        week.advance(week.end - timedelta(hours=hours))
        clock.advance_to(week.fmc_state.now)
        rig.poll(minutes=0)
    assert rig.troubles() == {}
    assert rig.sql("SELECT name, coalesce(field, op), actor FROM change WHERE category = 'config' ORDER BY name") == [
        ("allow-sftp", "added", "alice"),
        ("block-contractors", "added", "carol"),
        ("db-reporting", "added", "bob"),
        ("db-servers", "members", "bob"),
        ("mail-2 to mail-public", "source", "bob"),
        ("sftp-1", "added", "alice"),
        ("sftp-1 to sftp-public", "added", "alice"),
        ("sftp-public", "added", "alice"),
        ("staff-to-erp", "destination_ports", "carol"),
        ("vendor-to-db", "added", "alice"),
        ("web-1", "value", "bob"),
    ]
    assert rig.order("Corporate")[10:12] == ["block-contractors", "staff-to-wiki"]
    assert rig.one("SELECT DISTINCT name FROM firewall_rule WHERE NOT logged") == "print-labels"
    idle = "hits = 0 OR last_hit_at < fetched_at - INTERVAL 90 DAY"
    assert rig.sql(f"SELECT DISTINCT rule, hits > 0, last_hit_at FROM hit_count WHERE {idle} ORDER BY rule") == [
        ("old-tunnel", False, None),
        ("switch-telnet", False, None),
        ("web-to-primary", True, week.end - timedelta(days=120)),
    ]
