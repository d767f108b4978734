import contextlib
import json

import pytest

from simulator.fmc.api import Api
from simulator.fmc.example_office import office
from simulator.server import Response
from tests.rig import CollectorRig, route


class FmcRig(CollectorRig):
    def __init__(self, folder, clock, api):
        self.api, self.fmc_state = api, api.fmc_state
        super().__init__(folder, clock, "fmc", None, username=api.username, password=api.password)

    def poll(self, minutes=5):
        self.api.requests.clear()
        started_at = super().poll(minutes)
        # What a test edits next is saved between two polls.
        self.clock.advance(seconds=10)
        self.fmc_state.now = self.clock.now()
        return started_at

    def asked(self, suffix):
        """How often the last poll asked for it."""
        return sum(request.path.endswith(suffix) for _, request in self.api.requests)

    def troubles(self):
        return dict(self.sql("SELECT kind, status FROM feed WHERE status != 'ok'"))

    def edits(self):
        return self.changes("category = 'config'")

    def order(self, policy):
        return self.one("SELECT list(name ORDER BY position) FROM firewall_rule WHERE policy = ?", policy)

    def rewrite(self, suffix, edit):
        """Answer as the FMC would, after `edit` has had the body and the request."""

        def answer(request):
            override = self.api.overrides.pop(suffix)
            try:
                response = self.api._read(request)
            finally:
                self.api.overrides[suffix] = override
            body = json.loads(response.body)
            edit(body, request)
            return Response.json(body)

        self.api.overrides[suffix] = answer


@pytest.fixture
def rig_for(new_folder, clock, http):
    with contextlib.ExitStack() as stack:

        def make(fmc_state):
            api = Api(fmc_state, clock.now)
            route(http, api)
            return stack.enter_context(contextlib.closing(FmcRig(new_folder(), clock, api)))

        yield make


@pytest.fixture
def rig(rig_for, clock):
    return rig_for(office(clock.now()))
