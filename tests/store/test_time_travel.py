"""For any run of good and failed polls, `<kind>_at(t)` is what the last good poll up to t saw."""

import contextlib
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from simulator.clock import SimulatedClock
from store.writing.batch import Failure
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
        believed, has_baseline, was_doubted = {}, False, False
        timeline, expected_changes = [], []
        for seen, minutes, restart in script:
            if restart:
                store.restart()
            is_failure = isinstance(seen, str)
            result = Failure(seen, "no") if is_failure else [forward(key, port) for key, port in seen.items()]
            at = write(store, result, minutes=minutes, publish=False)
            # An empty list counts as good only when the poll before it was empty too.
            was_doubted = seen == {} and bool(believed) and not was_doubted
            before = believed
            if not is_failure and not was_doubted:
                differing = [key for key in before.keys() | seen.keys() if before.get(key) != seen.get(key)]
                expected_changes += [(at, key) for key in differing if has_baseline]
                believed, has_baseline = seen, True
            timeline += [(at - TICK, before), (at, believed)]
        store.writer.publish()

        for moment, world in timeline:
            found = store.sql("SELECT key, outside_ports FROM port_forward_at(?) ORDER BY key", moment)
            assert found == sorted(world.items())
        assert store.sql("SELECT key, outside_ports FROM port_forward ORDER BY key") == sorted(believed.items())
        assert store.sql("SELECT observed_at, key FROM change ORDER BY ALL") == sorted(expected_changes)
