"""Fills in the page's templates, which escape every value, and gives them the helpers that they call."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.answers.rendering import printable
from analysis.changes.wording import shorten_pair
from analysis.text.phrases import counted, listed
from yesternet.report.timeline import most_important

_MAX_TALLIED_NAMES = 10


def render_page(**values: Any) -> str:
    """Return templates/page.html, filled in with these values."""
    environment = Environment(
        loader=PackageLoader("yesternet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_displayable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "counted": counted,
        "most_important": most_important,
        "shorten_pair": shorten_pair,
        "tally": _tally,
    }
    return environment.get_template("page.html").render(values)


def _tally(names: Iterable[str]) -> str:
    """Return how often each name occurs, the commonest first, such as "alex 12, sam 3"."""
    counts = [f"{name} {count}" for name, count in Counter(names).most_common()]
    return listed(counts, _MAX_TALLIED_NAMES)


def _displayable(value: Any) -> Any:
    """Return a value as a template is to print it: None as nothing, and a text with its control characters spelt out.

    Escaping alone would leave in the characters that reverse or hide the text around them.
    """
    if value is None:
        return ""
    # Not `isinstance`: the HTML that our own macros make is a subclass of `str`, and must stay as it is.
    if type(value) is str:
        return printable(value)
    return value
