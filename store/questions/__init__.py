"""Each question is one function. The MCP tool and the command of its name only render the answer.

A question takes a `Context`, then arguments annotated with their descriptions. Its docstring is
its description. Both front ends are generated from that signature.
"""

from store.asking.question import Question
from store.questions.events import events
from store.questions.find import find
from store.questions.history import history
from store.questions.inventory import inventory
from store.questions.metrics import metrics
from store.questions.overview import overview
from store.questions.schema import schema
from store.questions.show import show
from store.questions.sql import sql
from store.questions.status import status
from store.questions.what_changed import what_changed

QUESTIONS = {
    function.__name__: Question(function)
    for function in (what_changed, overview, status, find, inventory, show, history, events, metrics, schema, sql)
}
