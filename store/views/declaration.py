"""What a view is made of."""

from typing import NamedTuple


class Output(NamedTuple):
    name: str
    description: str
    # By default, the column of that name in the relation called `t`.
    expression: str = ""


class View(NamedTuple):
    name: str
    description: str
    outputs: tuple[Output, ...]
    source: str


CONTROLLER = Output("controller", "The controller's name in the config file.")
PLACE = (
    CONTROLLER,
    Output("site", "Key of the site; NULL for what belongs to the whole controller.", "nullif(t.site, '')"),
)
