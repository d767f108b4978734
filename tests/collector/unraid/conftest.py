import contextlib
import json

import pytest

from simulator.server import Response
from simulator.unraid.api import Api
from simulator.unraid.example_server import tower
from tests.rig import CollectorRig, route


class UnraidRig(CollectorRig):
    def __init__(self, folder, clock, api):
        self.api, self.machine = api, api.machine
        super().__init__(folder, clock, "unraid", api.api_key)

    def row(self, collection, name):
        return self.machine.named(getattr(self.machine, collection), name)

    def poll_unpublished(self, minutes=5):
        """For long runs of polls that nothing reads until the end."""
        self.clock.advance(minutes=minutes)
        self.poller.poll()

    def statuses(self, *, besides="ok"):
        return dict(self.sql("SELECT kind, status FROM feed WHERE status != ?", besides))

    def events(self, type):
        return self.sql("SELECT severity, message FROM event WHERE type = ? ORDER BY occurred_at", type)

    def rewrite(self, text, edit):
        """Answer queries that hold `text` as the server would, after `edit` has had the body."""

        def answer(request):
            override = self.api.overrides.pop(text)
            body = json.loads(self.api(request).body)
            self.api.overrides[text] = override
            edit(body)
            return Response.json(body)

        self.api.overrides[text] = answer


@pytest.fixture
def rig(new_folder, clock, http):
    api = Api(tower(clock.now()), clock.now)
    route(http, api)
    with contextlib.closing(UnraidRig(new_folder(), clock, api)) as rig:
        yield rig
