import re
from datetime import timedelta


def step_wall_clock(rig, monkeypatch, **period):
    """The monotonic clock goes on as it was."""
    now = rig.clock.now
    monkeypatch.setattr(rig.clock, "now", lambda: now() + timedelta(**period))


def edit(rig, port):
    rig.row("port_forwards", "Plex")["dst_port"] = port
    rig.poll()


def test_steps_of_the_clock_and_a_suspend_invent_nothing_and_hide_nothing(rig, monkeypatch):
    rig.poll()
    edit(rig, "1")
    step_wall_clock(rig, monkeypatch, hours=-3)
    edit(rig, "2")
    edit(rig, "3")
    step_wall_clock(rig, monkeypatch, days=2)
    edit(rig, "4")
    rig.clock.advance(hours=9)
    edit(rig, "5")
    assert [change[3:] for change in rig.changes()] == [("32400", "1"), *((str(n), str(n + 1)) for n in range(1, 5))]
    assert (
        rig.one("SELECT count(*) FROM change WHERE NOT (earliest_at < observed_at AND observed_at <= latest_at)") == 0
    )
    assert rig.one("SELECT count(*) FROM port_forward_history WHERE valid_to <= valid_from") == 0
    assert rig.one("SELECT count(*) FROM event WHERE type = 'reboot'") == 0
    assert rig.one("SELECT min(rx_bytes) FROM client_sample") >= 0
    reply = rig.ask("what_changed", since="7d")
    assert reply.startswith("# 5 changes")
    assert {45, 9} <= {int(hours) for hours in re.findall(r"blind for (\d+)\.\d h", reply)}


def test_polls_under_a_clock_years_ahead_get_their_real_dates_back(rig, monkeypatch):
    rig.poll()
    step_wall_clock(rig, monkeypatch, days=3650)
    edit(rig, "1")
    edit(rig, "2")
    step_wall_clock(rig, monkeypatch, days=-3650)
    edit(rig, "3")
    minutes = "SELECT new_value, date_diff('minute', (SELECT min(started_at) FROM poll), observed_at) FROM change"
    assert rig.sql(f"{minutes} ORDER BY 1") == [("1", 5), ("2", 10), ("3", 15)]
    assert rig.one("SELECT count(*) FROM change WHERE earliest_at >= observed_at") == 0
    assert rig.answer("show", ref="Plex", at="2m").rows[0]["outside_ports"] == "2"


def test_a_clock_that_falls_days_behind_redates_nothing(rig, monkeypatch):
    rig.poll()
    for port in "123":
        rig.clock.advance(days=2)
        edit(rig, port)
    dates = rig.sql("SELECT observed_at FROM change ORDER BY 1")
    step_wall_clock(rig, monkeypatch, days=-5.5)
    edit(rig, "4")
    assert rig.sql("SELECT observed_at FROM change ORDER BY 1")[:3] == dates


def test_the_hour_that_daylight_saving_repeats_is_told_apart(rig, zone):
    zone("Europe/Berlin")
    rig.clock.advance(days=236, hours=12, minutes=10)
    rig.poll()
    edit(rig, "1")
    rig.clock.advance(minutes=55)
    edit(rig, "2")
    later, earlier = [line.split("\t")[0] for line in rig.ask("what_changed", since="3h").splitlines()[2:4]]
    assert re.fullmatch(r"2026-10-25 02:15:00\+02:00\.\.02:2.:..\+02:00", earlier)
    assert re.fullmatch(r"2026-10-25 02:2.:..\+02:00\.\.02:2.:..", later)
    assert rig.answer("show", ref="Plex", at="2026-10-25T02:30+02:00").rows[0]["outside_ports"] == "1"
