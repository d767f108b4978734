import re
from pathlib import Path

import pytest

from collector.settings import ControllerSettings
from store.kinds import KINDS
from store.reading.reader import Reader
from tests.reference import generated
from tests.rig import needs_recordings, recording
from yesternet.config import McpSettings, StoreSettings
from yesternet.notifications.settings import TOPICS, NotificationSettings

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [page for page in DOCS.glob("*.md") if not page.read_text().startswith("<!-- Generated")]
COVERAGE = "\n".join((DOCS / f"{vendor}.md").read_text() for vendor in ("unifi", "unraid", "fmc"))


@pytest.fixture(scope="module")
def snapshot(demo_store):
    with Reader(demo_store) as reader:
        yield reader.snapshot()


def test_every_query_in_the_docs_runs(snapshot):
    queries = [query for page in PAGES for query in re.findall(r"SELECT [^`;]+", page.read_text())]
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
    keys = [*ControllerSettings.model_fields, *StoreSettings.model_fields, *McpSettings.model_fields]
    assert [key for key in keys if f"`{key}`" not in text] == []
    text = (DOCS / "reports.md").read_text()
    assert [key for key in (*NotificationSettings.model_fields, *TOPICS) if f"`{key}`" not in text] == []


def test_the_generated_pages_and_the_list_of_tools_are_current(snapshot):
    stale = [path.name for path, text in generated(snapshot).items() if path.read_text() != text]
    assert not stale, "run `make docs`"


def test_every_recipe_finds_something_in_the_demo(snapshot):
    recipes = re.findall("```sql(.*?)```", (DOCS / "sql.md").read_text(), re.DOTALL)
    assert len(recipes) > 5
    assert [recipe for recipe in recipes if not snapshot.rows(recipe)] == []


def test_links_lead_somewhere():
    for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            headings = re.findall("^#+ (.*)", target.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings
            ], anchor
