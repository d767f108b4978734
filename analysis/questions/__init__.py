"""The list of questions. The MCP tool and the command of each name only render its answer."""

from analysis.questions.audit import audit
from analysis.questions.check_flow import check_flow
from analysis.questions.events import events
from analysis.questions.exposure import exposure
from analysis.questions.find import find
from analysis.questions.history import history
from analysis.questions.inventory import inventory
from analysis.questions.metrics import metrics
from analysis.questions.overview import overview
from analysis.questions.references import references
from analysis.questions.schema import schema
from analysis.questions.show import show
from analysis.questions.sql import sql
from analysis.questions.status import status
from analysis.questions.what_changed import what_changed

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
