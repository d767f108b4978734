"""How a view is declared, and the SQL statements that create one with its comments."""

from typing import NamedTuple


class Output(NamedTuple):
    """One column of a view."""

    name: str
    description: str
    # The SQL for its value. By default, the column of the same name in the relation called `t`.
    expression: str = ""


class View(NamedTuple):
    """A view that users can query."""

    name: str
    description: str
    outputs: tuple[Output, ...]
    # The SQL that follows FROM. Its main relation is called `t`.
    source: str


CONTROLLER = Output("controller", "The controller's name in the config file.")
SITE = Output("site", "Key of the site; NULL for what belongs to the whole controller.", "nullif(t.site, '')")


def view_statements(view: View) -> list[str]:
    """Return the statements that create a view, and describe it and its columns."""
    statements = [
        f'CREATE OR REPLACE VIEW "{view.name}" AS {_select(view)}',
        f'COMMENT ON VIEW "{view.name}" IS {sql_string(view.description)}',
    ]
    for output in view.outputs:
        statements.append(f'COMMENT ON COLUMN "{view.name}"."{output.name}" IS {sql_string(output.description)}')
    return statements


def macro_statements(view: View) -> list[str]:
    """Return the statements that create and describe the macro `<view>_at(moment)`. The view's SQL uses `moment`."""
    return [
        f'CREATE OR REPLACE MACRO "{view.name}_at"(moment) AS TABLE {_select(view)}',
        f'COMMENT ON MACRO TABLE "{view.name}_at" IS {sql_string(view.description)}',
    ]


def sql_string(text: str) -> str:
    """Return a text as an SQL string, in quotes."""
    return "'" + text.replace("'", "''") + "'"


def _select(view: View) -> str:
    """Return the query for a view's rows."""
    columns = []
    for output in view.outputs:
        expression = output.expression or f"t.{output.name}"
        columns.append(f'{expression} AS "{output.name}"')
    return f"SELECT {', '.join(columns)} FROM {view.source}"
