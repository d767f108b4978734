"""Users' SQL can only read the store, within limits of time, memory and size."""

import os
import signal

import pytest

from analysis.questions.schema import EXAMPLES
from store.errors import BadArgumentError, QuestionError
from store.reading.sql_worker import SqlWorker
from tests.rig import wait_for
from tests.store.batches import forward, write

FOR_EVER = "SELECT count(*) FROM range(10000000000000) a, range(10000000) b WHERE a.range + b.range < 0"


@pytest.fixture(scope="module")
def worker(demo_store):
    with SqlWorker(demo_store) as worker:
        yield worker


def run(worker, query, rows=100):
    return worker.run(query, rows, 20_000)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM internal.entity",
        "CREATE TEMP TABLE t AS SELECT 1",
        "SELECT 1; SELECT 2",
        "",
        "COPY device TO '{folder}/out.csv'",
        "WITH w AS (COPY (SELECT 1) TO '{folder}/out.csv') SELECT 1",
        "WITH w AS (DELETE FROM internal.poll RETURNING *) SELECT 1",
        "EXPORT DATABASE '{folder}/out'",
        "ATTACH '{folder}/out.duckdb'",
        "FROM '{folder}/in.csv'",
        "FROM read_text('{folder}/in.csv')",
        "SELECT (SELECT count(*) FROM glob('{folder}/*'))",
        "FROM device_at((SELECT max(content) FROM read_text('{folder}/in.csv')))",
        "DESCRIBE FROM read_csv('{folder}/in.csv')",
        "FROM query('SELECT 1')",
        "FROM system.main.QUERY_TABLE('device')",
        "FROM checkpoint()",
        "FROM enable_logging()",
        "LOAD json",
        "SET enable_external_access = true",
        "SET VARIABLE x = 1",
        "PRAGMA version",
        "CALL pragma_version()",
        "EXPLAIN ANALYZE SELECT 1",
        "SELECT getenv('HOME')",
        "SELECT 'x'.write_log()",
        "SELECT sleep_ms(1)",
        "SELECT '10.0.0.1'::INET",
    ],
)
def test_nothing_but_reading_the_store_is_possible(worker, tmp_path, query):
    (tmp_path / "in.csv").write_text("a\n1\n")
    with pytest.raises(BadArgumentError):
        run(worker, query.format(folder=tmp_path))
    assert [file.name for file in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    "query",
    [
        *EXAMPLES[1:],
        "DESCRIBE client",
        "SHOW TABLES",
        "SUMMARIZE device",
        "-- a comment\nFROM wlan_at('2999-01-01');",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) FROM n",
        "SELECT e.key FROM wlan, json_each(attributes) e",
        "SELECT 'infinity'::TIMESTAMPTZ, uuid(), INTERVAL 1 DAY, 'a'::BLOB, 1.5, MAP {1: 2}",
    ],
)
def test_ordinary_reading_is_allowed(worker, query):
    assert run(worker, query).rows


def test_the_worker_stays_warm_through_errors(worker):
    run(worker, "SELECT 1")
    pid = worker.pid
    with pytest.raises(BadArgumentError, match=r"(?s)nmae.*Candidate"):
        run(worker, "SELECT nmae FROM device")
    assert run(worker, EXAMPLES[0]).columns == ["name", "ip", "firmware"]
    assert worker.pid == pid


def test_an_endless_result_is_cut(worker):
    result = run(worker, "FROM range(10000000000000)", rows=3)
    assert (result.rows, result.is_cut) == ([[0], [1], [2]], True)
    assert not run(worker, "FROM range(3)", rows=3).is_cut
    assert len(run(worker, "SELECT repeat('x', 5000000)").rows[0][0]) == 20_001


@pytest.mark.parametrize("query", ["SELECT repeat('x', 2000000000)", "SELECT range(400000000)"])
def test_a_query_cannot_outgrow_the_memory_cap(worker, query):
    with pytest.raises(QuestionError, match="out of memory"):
        run(worker, query)
    assert run(worker, "SELECT 1").rows == [[1]]


def test_a_query_is_killed_at_its_deadline(demo_store):
    with SqlWorker(demo_store, deadline_seconds=2) as worker:
        with pytest.raises(QuestionError, match="deadline of 2 s"):
            run(worker, FOR_EVER)
        assert worker.pid is None
        assert run(worker, "SELECT 1").rows == [[1]]


def test_a_killed_worker_is_replaced_and_an_idle_one_ends(demo_store):
    with SqlWorker(demo_store, idle_seconds=1) as worker:
        run(worker, "SELECT 1")
        os.kill(worker.pid, signal.SIGKILL)
        os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT)
        assert run(worker, "SELECT 2").rows == [[2]]
        assert wait_for(lambda: worker.pid is None)


def test_the_worker_follows_new_snapshots_and_says_what_was_not_collected(store):
    write(store, [forward("web", "1")])
    assert "\n1\n" in store.ask("sql", query="SELECT outside_ports FROM port_forward")
    write(store, [forward("web", "2")])
    assert "\n2\n" in store.ask("sql", query="SELECT outside_ports FROM port_forward")
    reply = store.ask("sql", query="FROM port_forward_at('2001-01-01')")
    assert "port_forward was not collected before 2026-03-02 12:05:00" in reply


def test_columns_that_share_a_name_are_both_kept(store):
    assert store.answer("sql", query="SELECT 1 AS a, 2 AS a").rows == [{"a": 1, "a_2": 2}]
