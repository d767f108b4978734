"""Seven scripted days in the home: a daily routine and some incidents."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from random import Random

from simulator.script import ScriptedWeek
from simulator.unifi.home import LIVING_ROOM, UPSTAIRS, home_site
from simulator.unifi.incidents import INCIDENTS, Action, arrive, leave, move
from simulator.unifi.initial_state import add_backstory
from simulator.unifi.site import Site


class Week(ScriptedWeek[Site]):
    def __init__(self, end: datetime) -> None:
        super().__init__(end)
        # A day's head start puts everyone where the routine has them when the week begins.
        eve = self.start - timedelta(days=1)
        self.site = home_site(eve)
        add_backstory(self.site, self.end)
        incidents = [(self.end - before, action) for before, action in INCIDENTS]
        self.follow(self.site, [*_routine(eve, self.end), *incidents])


_go_down = partial(move, LIVING_ROOM)
_go_up = partial(move, UPSTAIRS)

# Hours of the UTC day. Nobody walks to the garage, so its outage needs no exception here.
_ROUTINE: dict[str, dict[float, Callable[[str, Site], None]]] = {
    "Alex's iPhone": {7: _go_down, 8.25: leave, 17.75: arrive, 22.5: _go_up},
    "Sam's Pixel": {6.5: _go_down, 12: leave, 13.25: arrive, 23: _go_up},
    "Robin's phone": {7.75: leave, 15.75: arrive, 18.5: _go_down, 20: _go_up},
    "Alex's MacBook": {8: leave, 18.5: arrive},
    "Sam's ThinkPad": {8.75: arrive, 14: _go_down, 16: _go_up, 17.5: leave},
    "iPad": {16.5: arrive, 21.5: leave},
}


def _routine(start: datetime, end: datetime) -> Iterator[tuple[datetime, Action]]:
    rng = Random(0)
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    while midnight <= end:
        for client, steps in _ROUTINE.items():
            for hour, step in steps.items():
                moment = midnight + timedelta(hours=hour, minutes=rng.randint(-25, 25))
                if start <= moment <= end:
                    yield moment, partial(step, client)
        midnight += timedelta(days=1)
