import contextlib
import multiprocessing
import threading
import time
from collections import Counter
from random import Random

import duckdb

from store.errors import StoreError
from store.layout import Layout
from store.reading.reader import Reader
from store.writing.writer import Writer
from tests.faults.ledger import keep_writing, last_step, write_step
from tests.rig import IS_LONG

# About how long each takes, in seconds.
OLDER_FORMAT = "has an older format. Restart the collector."
PHASES = {"migration": 0.4, "poll": 0.03, "retention": 0.02, "publish": 0.05}


def turn_back_to_format_one(folder):
    with duckdb.connect(Layout(folder).master) as master:
        # Rollups cannot be told from samples in that format, and are harmless as samples.
        master.execute(
            "DROP TABLE IF EXISTS internal.upkeep; ALTER TABLE internal.sample DROP COLUMN IF EXISTS merged; "
            "ALTER TABLE internal.controller DROP COLUMN IF EXISTS retired_at; "
            "ALTER TABLE internal.entity DROP COLUMN IF EXISTS online; "
            "ALTER TABLE internal.closed_version DROP COLUMN IF EXISTS online; "
            "ALTER TABLE internal.controller DROP COLUMN IF EXISTS instance_id; "
            "ALTER TABLE internal.controller DROP COLUMN IF EXISTS same_as; "
            "ALTER TABLE internal.change DROP COLUMN IF EXISTS polled_after; "
            "ALTER TABLE internal.change DROP COLUMN IF EXISTS polled_before; "
            "DELETE FROM internal.migration WHERE version > 1; DELETE FROM internal.generated"
        )


@contextlib.contextmanager
def constant_reading(folder):
    steps, errors, done = [0], [], threading.Event()

    def read():
        with Reader(folder) as reader:
            while not done.wait(0.01):
                try:
                    steps.append(last_step(reader.snapshot()))
                except Exception as error:
                    # On its way from an old format, the store is published once in that format, without its secrets.
                    if OLDER_FORMAT not in str(error):
                        errors.append(error)

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield steps
    finally:
        done.set()
        thread.join()
    assert errors == []
    assert steps == sorted(steps)


def assert_is_whole_or_awaits_a_restart(folder):
    try:
        with Reader(folder) as reader:
            last_step(reader.snapshot())
    except StoreError as error:
        assert OLDER_FORMAT in str(error)
        Writer(folder).close()


def test_a_kill_at_any_moment_loses_nothing_published_and_invents_nothing(new_folder):
    folder, rng, killed = new_folder(), Random(9), Counter()
    with Writer(folder) as writer:
        write_step(writer, 0)
        writer.publish()
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["tests.faults.ledger"])
    with constant_reading(folder) as seen:
        for target in list(PHASES) * (50 if IS_LONG else 2):
            if target == "migration":
                turn_back_to_format_one(folder)
            ours, theirs = processes.Pipe(duplex=False)
            collector = processes.Process(target=keep_writing, args=(folder, theirs.send))
            collector.start()
            theirs.close()
            published, turns = seen[-1], 1 if target == "migration" else rng.randint(1, 4)
            while turns:
                phase, step = ours.recv()
                assert step is None or step >= published
                published, turns = step or published, turns - (phase == target)
            time.sleep(rng.uniform(0, PHASES[target]) * rng.choice((0.1, 1)))
            collector.kill()
            collector.join()
            with ours, contextlib.suppress(EOFError):
                while True:
                    phase, _ = ours.recv()
            killed[phase] += 1
            if phase == "migration":
                assert_is_whole_or_awaits_a_restart(folder)
            with Reader(folder) as reader:
                assert last_step(reader.snapshot()) >= published
    print(f"Killed in: {dict(killed)}; {len(seen)} concurrent reads; {seen[-1]} steps.")
    assert seen[-1] > 3
    assert not IS_LONG or killed.keys() == PHASES.keys()
