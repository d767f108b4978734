"""Each question is one function. The MCP tool and the command of its name only render the answer.

A question takes a `Context`, then arguments annotated with their descriptions. Its docstring is
its description. Both front ends are generated from that signature.
"""

from store.questions.asking import Question
from store.questions.find import find
from store.questions.history import history
from store.questions.inventory import inventory
from store.questions.schema import schema
from store.questions.show import show
from store.questions.sql import sql
from store.questions.status import status
from store.questions.what_changed import what_changed

QUESTIONS = {
    function.__name__: Question(function)
    for function in (what_changed, status, find, inventory, show, history, schema, sql)
}
