"""A feed's state is stored as JSON, so its keys are part of the store's format."""

import json

from store.ingest.feed_state import FeedState

LAST_READ = {"at": "2027-01-01T00:00:00Z", "version": "9.0", "selection": ["led"]}
STORED = {
    "latest": LAST_READ,
    "overdue": {"web": LAST_READ},
    "complete_at": "2027-01-01T00:00:00Z",
    "unread_at_baseline": ["ssh"],
    "error": "row ssh: unexpected shape",
    "unread": ["ssh"],
    "passed_over": 1,
    "behind_junk": ["web"],
    "awaits_confirmation": True,
    "steady_since": "2026-12-01T00:00:00Z",
    "sizes": {"rows": 2},
    "inner_lists": ["policy/rules"],
    "doubted_sizes": {"rows": 0},
    "totals": {"web": {"@": 1.5, "rx_bytes": 7}},
    "cursor": "17",
    "learned": "{}",
}


def test_a_stored_state_is_read_and_written_under_the_same_keys():
    state = FeedState.model_validate_json(json.dumps(STORED))
    assert json.loads(state.model_dump_json()) == STORED
