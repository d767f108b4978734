"""Traffic by application comes from whichever route has it, and no byte is counted twice."""

from itertools import pairwise

import pytest

from simulator.server import Response
from tests.rig import rows

TV = "00:00:5e:00:53:14"


def use(application, received, sent=0):
    return {"category": 4, "application": application, "bytes_received": received, "bytes_transmitted": sent}


def serve(rig, usage):
    """Answer every period with this usage by the TV. Returns the list that the periods asked for are added to."""
    periods = []

    def answer(request):
        periods.append((int(request.query["start"]), int(request.query["end"])))
        client = {"client": {"mac": TV, "name": "TV"}, "usage_by_app": usage}
        return Response.json({"client_usage_by_app": [client], "total_usage_by_app": usage})

    rig.console.overrides["/traffic"] = answer
    return periods


def stretches(rig, view):
    return rig.sql(
        f"SELECT DISTINCT sampled_at - to_seconds(seconds), sampled_at FROM {view} WHERE seconds > 0 ORDER BY 2"
    )


def test_each_hour_is_asked_for_once_across_polls_failures_and_restarts(rig):
    periods = serve(rig, [use(112, 900_000, 7_000)])
    rig.poll(minutes=15)
    rig.poll()
    assert rig.sql("SELECT key, rx_bytes, tx_bytes FROM application_sample") == [("4/112", 900_000, 7_000)]
    assert rig.sql("SELECT client_key, application_key FROM client_application") == [(TV, "4/112")]
    answer, rig.console.overrides["/traffic"] = rig.console.overrides["/traffic"], Response(500)
    rig.poll(minutes=60)
    assert [rig.status_of(kind)[0] for kind in ("application", "client_application")] == ["failed", "failed"]
    rig.console.overrides["/traffic"] = answer
    rig.restart()
    rig.poll()
    rig.poll(minutes=180)
    assert [(end + 1 - start) / 3_600_000 for start, end in periods] == [1, 1, 3]
    assert all(earlier[1] + 1 == later[0] for earlier, later in pairwise(periods))
    for view in ("application_sample", "client_application_sample"):
        assert rig.one(f"SELECT sum(rx_bytes) FROM {view}") == 3 * 900_000
    assert rig.changes() == []


def test_an_upgrade_that_retires_the_running_totals_counts_no_stretch_twice(rig):
    rig.console.version = "9.0.114"
    rig.poll()
    rig.poll(minutes=30)
    rig.console.version = "9.1.120"
    for _ in range(3):
        rig.poll(minutes=50)
    covered = stretches(rig, "application_sample")
    assert [round((end - start).total_seconds() / 600) for start, end in covered] == [3, 6]
    assert covered[0][1] <= covered[1][0]
    assert rig.status_of("application")[0] == "ok"


@pytest.mark.parametrize(
    ("answer", "status"),
    [(Response(404), "unsupported"), (Response.json({}), "unsupported"), (Response(403), "forbidden")],
)
def test_a_retired_route_that_answers_with_nothing_is_not_data(rig, answer, status):
    rig.console.overrides |= {"/traffic": answer, "stat/sitedpi": rows([{}])}
    rig.poll()
    assert rig.status_of("application")[0] == status


def test_a_clients_lesser_applications_share_a_series_and_its_total_stays_whole(rig):
    usage = [use(number, 1000 * number) for number in range(1, 41)]
    serve(rig, usage)
    rig.poll()
    assert rig.one("SELECT count(*), sum(rx_bytes) FROM client_application_sample") == (6, 820_000)
    assert rig.one("SELECT count(*) FROM application") == 40
    ranking = rig.answer("metrics", metric="bytes", kind="client_application").rows
    assert [row["name"] for row in ranking[:2]] == ["TV: other applications", "TV: 4/40"]


def test_a_series_that_is_idle_goes_with_its_week_and_keeps_its_samples(rig):
    serve(rig, [use(1, 500)])
    rig.poll()
    serve(rig, [use(2, 700)])
    rig.poll(minutes=60)
    assert rig.one("SELECT count(*) FROM client_application") == 2
    rig.poll(minutes=6 * 24 * 60)
    assert rig.one("SELECT application_key FROM client_application") == "4/2"
    assert rig.one("SELECT sum(rx_bytes) FROM client_application_sample") == 1900
    assert rig.changes("kind LIKE '%application'") == []


def test_rows_that_name_no_application_are_added_up(rig):
    serve(rig, [use(112, 3), {"bytes_received": 100}, {"bytes_received": 20}])
    rig.poll(minutes=15)
    rig.poll()
    assert rig.one("SELECT sum(rx_bytes) FROM client_application_sample") == 123
