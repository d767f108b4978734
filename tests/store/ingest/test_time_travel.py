"""For any run of good and failed polls, `<kind>_at(t)` is what the last good poll up to t saw."""

import contextlib
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from simulator.clock import SimulatedClock
from store.ingest.batch import Failure
from tests.rig import START, StoreRig
from tests.store.batches import forward, write

TICK = timedelta(microseconds=1)

worlds = st.dictionaries(st.sampled_from("abcd"), st.sampled_from(["80", "81", "443"]))
failures = st.sampled_from(["failed", "forbidden", "unsupported", "unavailable"])
polls = st.tuples(worlds | failures, st.sampled_from([5, 5, 5, 0, -90, 600]), st.sampled_from([False] * 9 + [True]))


@settings(max_examples=40)
@given(st.lists(polls, min_size=4, max_size=16))
def test_the_past_is_what_the_last_good_poll_saw(new_folder, script):
    with contextlib.closing(StoreRig(new_folder(), SimulatedClock(START))) as store:
        believed, has_baseline, doubted_size, last_ports = {}, False, None, {}
        timeline, expected_changes = [], []
        for seen, minutes, restart in script:
            if restart:
                store.restart()
            is_failure = isinstance(seen, str)
            result = Failure(seen, "no") if is_failure else [forward(key, port) for key, port in seen.items()]
            at = write(store, result, minutes=minutes, publish=False)
            # A list that is empty, or has lost two rows of at most four, needs the poll before it to agree.
            has_shrunk = not is_failure and bool(believed) and (not seen or len(believed) - len(seen) >= 2)
            is_doubted = has_shrunk and len(seen) != doubted_size
            doubted_size = len(seen) if is_doubted else None
            before = believed
            if not is_failure and not is_doubted:
                differing = [key for key in before.keys() | seen.keys() if before.get(key) != seen.get(key)]
                edited_while_away = [key for key in seen.keys() - before if last_ports.get(key, seen[key]) != seen[key]]
                expected_changes += [(at, key) for key in differing + edited_while_away if has_baseline]
                believed, has_baseline = seen, True
                last_ports |= seen
            timeline += [(at - TICK, before), (at, believed)]
        store.writer.publish()

        for moment, world in timeline:
            found = store.sql("SELECT key, outside_ports FROM port_forward_at(?) ORDER BY key", moment)
            assert found == sorted(world.items())
        assert store.sql("SELECT key, outside_ports FROM port_forward ORDER BY key") == sorted(believed.items())
        assert store.sql("SELECT observed_at, key FROM change ORDER BY ALL") == sorted(expected_changes)
