"""Seven scripted days in the home: a daily routine and some incidents."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from random import Random

from simulator.scripted_week import ScriptedWeek, Step
from simulator.unifi.example_home import LIVING_ROOM, UPSTAIRS, home_site
from simulator.unifi.site import Site
from simulator.unifi.week_incidents import arrive, incident_steps, leave, move
from simulator.unifi.week_setup import add_initial_state


class Week(ScriptedWeek[Site]):
    """The example home through seven scripted days. `advance` moves `site` through them."""

    def __init__(self, end: datetime) -> None:
        super().__init__(end)
        # A day's head start puts everyone where the routine has them when the week begins.
        day_before = self.start - timedelta(days=1)
        self.site = home_site(day_before)
        add_initial_state(self.site, self.end)
        self.load_script(self.site, [*_routine(day_before, self.end), *incident_steps(self.end)])


def _go_downstairs(client: str, site: Site) -> None:
    """Move the named client to the living room's access point."""
    move(LIVING_ROOM, client, site)


def _go_upstairs(client: str, site: Site) -> None:
    """Move the named client to the access point upstairs."""
    move(UPSTAIRS, client, site)


# What each client does, by hour of the UTC day. Nobody walks to the garage, so its outage needs no exception here.
_ROUTINE: dict[str, dict[float, Callable[[str, Site], None]]] = {
    "Alex's iPhone": {7: _go_downstairs, 8.25: leave, 17.75: arrive, 22.5: _go_upstairs},
    "Sam's Pixel": {6.5: _go_downstairs, 12: leave, 13.25: arrive, 23: _go_upstairs},
    "Robin's phone": {7.75: leave, 15.75: arrive, 18.5: _go_downstairs, 20: _go_upstairs},
    "Alex's MacBook": {8: leave, 18.5: arrive},
    "Sam's ThinkPad": {8.75: arrive, 14: _go_downstairs, 16: _go_upstairs, 17.5: leave},
    "iPad": {16.5: arrive, 21.5: leave},
}


def _routine(start: datetime, end: datetime) -> Iterator[Step[Site]]:
    """Yield the steps of the daily routine between two times, each up to 25 minutes early or late."""
    rng = Random(0)
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    while midnight <= end:
        for client, actions in _ROUTINE.items():
            for hour, action in actions.items():
                moment = midnight + timedelta(hours=hour, minutes=rng.randint(-25, 25))
                if start <= moment <= end:
                    yield Step(moment, partial(action, client))
        midnight += timedelta(days=1)
