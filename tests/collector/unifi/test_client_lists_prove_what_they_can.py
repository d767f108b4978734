"""What the whole list of active clients proves holds when the list of known clients is cut or has junk."""

from tests.rig import rows


def mac(number):
    return f"02:00:00:00:{number >> 8:02x}:{number & 255:02x}"


def test_clients_beyond_the_cut_of_the_known_list_leave_and_are_not_forgotten(rig):
    known = [{"mac": mac(number)} for number in range(3000)]
    active = [{"mac": mac(number), "name": f"Guest {number}"} for number in range(3000, 3030)]
    rig.console.overrides["rest/user"] = rows(known)
    rig.console.overrides["stat/sta"] = lambda request: rows(active)
    rig.poll()
    del active[:10]
    rig.poll()
    assert rig.one("SELECT count(*), count(*) FILTER (online) FROM client") == (3030, 20)
    assert {change[2:] for change in rig.changes("kind = 'client'")} == {("online", "true", "false")}
    assert "Offline since" in rig.ask("history", ref="Guest 3000")


def test_an_active_row_that_has_lost_its_mac_does_not_take_its_client_offline(rig):
    rig.poll()
    rig.rewrite("stat/sta", lambda found: rig.site.named(found, "Tower").pop("mac"))
    rig.poll()
    rig.site.disconnect(rig.row("users", "Thermostat")["mac"])
    rig.poll()
    assert rig.changes("kind = 'client'") == [("client", "Thermostat", "online", "true", "false")]


def test_a_known_list_that_loses_half_its_rows_is_doubted_though_more_clients_are_active(rig):
    rig.poll()
    rig.console.overrides["rest/user"] = rows(rig.site.users[: len(rig.site.users) // 2 - 1])
    rig.poll()
    assert (rig.status_of("client")[0], rig.changes()) == ("partial", [])


def test_a_wired_client_is_not_given_what_its_port_counted_before_it_came(rig):
    rig.poll()
    client = {"mac": mac(1), "is_wired": True, "sw_mac": rig.row("devices", "Core Switch")["mac"]}
    rig.rewrite("stat/sta", lambda found: found.append(client))
    for port, uptime, total in ((3, 60, 10**11), (3, 20, 10**11 + 5), (4, 320, 10**12), (4, 620, 10**12 + 7)):
        client.update({"sw_port": port, "uptime": uptime, "wired-rx_bytes": total, "signal": 0})
        rig.poll()
    samples = rig.sql("SELECT rx_bytes, signal_dbm FROM client_sample WHERE key = ? ORDER BY sampled_at", mac(1))
    assert samples == [(None, None), (5, None), (None, None), (7, None)]
