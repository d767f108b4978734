import re
from pathlib import Path

import pytest

from collector.settings import ControllerSettings
from store.kinds import KINDS
from store.reading.reader import Reader
from tests.rig import needs_recordings, recording

DOCS = Path(__file__).parents[1] / "docs"
COVERAGE = (DOCS / "coverage.md").read_text()


@pytest.fixture(scope="module")
def snapshot(demo_store):
    with Reader(demo_store) as reader:
        yield reader.snapshot()


def test_every_query_in_the_docs_runs(snapshot):
    queries = [query for page in DOCS.glob("*.md") for query in re.findall(r"SELECT [^`;]+", page.read_text())]
    assert len(queries) >= 10
    assert sum(bool(snapshot.rows(query)) for query in queries) >= 8


def test_coverage_names_every_kind_and_only_views_that_exist(snapshot):
    tables = [part.split("\n\n")[0] for part in COVERAGE.split("| Subject | View | Read from |")[1:]]
    lines = [line for table in tables for line in table.splitlines()[2:]]
    named = {name for line in lines for name in re.findall("`(.+?)`", line.split("|")[2])}
    assert {kind.kind_name() for kind in KINDS} <= named <= {name for (name,) in snapshot.rows("SHOW TABLES")}


@needs_recordings
def test_coverage_maps_every_read_of_the_integration_api():
    paths = recording("openapi/integration-10.5.66.json")["paths"]
    reads = [path.removeprefix("/v1/sites/{siteId}/") for path, operations in paths.items() if "get" in operations]
    table = COVERAGE.split("| Operations | View |")[1].split("\n\n")[0]
    assert len(reads) == 41
    assert sorted(reads) == sorted(
        re.findall("`(.+?)`", " ".join(line.split("|")[1] for line in table.splitlines()[2:]))
    )


def test_every_setting_is_documented():
    text = (DOCS / "configuration.md").read_text()
    assert [key for key in ControllerSettings.model_fields if f"`{key}`" not in text] == []
