"""The simulated console's reports of past readings."""

import pytest

DAY_MILLISECONDS = 86_400_000


@pytest.fixture
def report(classic, site):
    """A function that returns the rows of a report, with their time and one attribute."""

    def report(name, attribute, **window):
        body = {"attrs": ["time", attribute], "start": 0, "end": site.milliseconds} | window
        return classic(f"stat/report/{name}", body).json()["data"]

    return report


@pytest.mark.parametrize(
    ("kind", "attribute"), [("site", "wan-rx_bytes"), ("ap", "bytes"), ("gw", "wan-tx_bytes"), ("user", "rx_bytes")]
)
def test_every_scale_adds_up_to_the_same_day(report, site, kind, attribute):
    midnight = site.milliseconds // DAY_MILLISECONDS * DAY_MILLISECONDS

    totals = {
        sum(row[attribute] for row in report(f"{scale}.{kind}", attribute, start=midnight))
        for scale in ("5minutes", "hourly", "daily")
    }

    assert len(totals) == 1
    assert totals.pop() > 0


@pytest.mark.parametrize(("scale", "days"), [("5minutes", 1), ("hourly", 7), ("daily", 90)])
def test_a_report_is_cut_to_the_retention(report, site, scale, days):
    oldest = report(f"{scale}.site", "num_sta")[0]["time"]

    assert 0 <= oldest - (site.milliseconds - days * DAY_MILLISECONDS) < DAY_MILLISECONDS


def test_only_the_newest_bucket_still_grows(report, site, clock):
    start = site.milliseconds - DAY_MILLISECONDS
    before = report("hourly.site", "wan-rx_bytes", start=start)
    clock.advance(minutes=20)

    after = report("hourly.site", "wan-rx_bytes", start=start)

    assert after[:-1] == before[:-1]
    assert after[-1]["wan-rx_bytes"] > before[-1]["wan-rx_bytes"]


def test_seconds_give_nothing_and_a_get_gives_only_ids(report, read, site):
    assert report("hourly.ap", "bytes", start=site.timestamp - 86_400, end=site.timestamp) == []
    assert {key for row in read("stat/report/hourly.ap") for key in row} == {"o", "oid", "ap"}
