"""The list of questions. The MCP tool and the command of each name only render its answer."""

from store.questions.audit import audit
from store.questions.check_flow import check_flow
from store.questions.events import events
from store.questions.exposure import exposure
from store.questions.find import find
from store.questions.history import history
from store.questions.inventory import inventory
from store.questions.metrics import metrics
from store.questions.overview import overview
from store.questions.references import references
from store.questions.schema import schema
from store.questions.show import show
from store.questions.sql import sql
from store.questions.status import status
from store.questions.what_changed import what_changed

QUESTIONS = {
    question.name: question
    for question in (
        what_changed,
        overview,
        status,
        find,
        inventory,
        show,
        history,
        events,
        metrics,
        references,
        exposure,
        check_flow,
        audit,
        schema,
        sql,
    )
}
