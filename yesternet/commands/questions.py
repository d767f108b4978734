"""Makes a command of each question."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from analysis.answers.cells import printable
from analysis.answers.question import Argument, Context, Question
from analysis.questions.suggestions import suggestions
from analysis.vendors import find_vendor
from store.errors import BadArgumentError, QuestionError, StoreError
from store.reading.reader import Reader
from store.reading.sql_worker import SqlWorker
from yesternet.cli_context import CliContext
from yesternet.examples import format_examples
from yesternet.output import FORMATS, print_answer

_ROWS_IN_A_TABLE = 100


@contextlib.contextmanager
def reading(store: Path) -> Iterator[Callable[[], Context]]:
    with Reader(store) as reader, SqlWorker(store) as sql_worker:
        yield lambda: Context(reader, sql_worker, datetime.now(UTC), find_vendor)


@contextlib.contextmanager
def explaining_errors() -> Iterator[None]:
    try:
        yield
    except (QuestionError, StoreError) as error:
        click.echo("Error: " + printable(str(error).replace("\n", " ")), err=True)
        sys.exit(2 if isinstance(error, BadArgumentError) else 1)


def ask(store: Path, question: Question, arguments: dict[str, Any], output_format: str = "table") -> None:
    with explaining_errors(), reading(store) as new_context:
        context, chart = new_context(), arguments.get("chart")
        # A script gets every row unless it asks for fewer.
        if output_format == "table":
            context = replace(context, usual_rows=_ROWS_IN_A_TABLE)
        answer = question.ask(context, arguments | {"chart": bool(chart)})
        print_answer(answer, context.now, output_format)
        if chart and answer.png:
            chart.write(answer.png)
        if answer.is_unresolved:
            sys.exit(1)


def command_for(question: Question) -> click.Command:
    # The first argument is what the question is about. It can be given bare, or by name like the others.
    subject = question.arguments[0]

    @click.pass_obj
    def run(places: CliContext, /, output_format: str, bare: str | None, **arguments: Any) -> None:
        if bare is not None and arguments[subject.name] is not None:
            raise click.UsageError(f"Give {subject.name} once: either bare or as --{subject.name}.")
        arguments[subject.name] = arguments[subject.name] if bare is None else bare
        ask(places.store, question, arguments, output_format)

    metavar = subject.name.upper() if subject.is_required else f"[{subject.name.upper()}]"
    options = [_option(argument) for argument in question.arguments]
    format_option = click.Option(
        ["--format", "output_format"],
        type=click.Choice(FORMATS, case_sensitive=False),
        default="table",
        help="json and csv give every row and column, with notes on standard error.",
    )
    name = question.name.replace("_", "-")
    bare = click.Argument(["bare"], required=False, metavar=metavar, shell_complete=partial(_complete, subject.name))
    return click.Command(
        name,
        callback=run,
        help=question.description,
        short_help=question.description.split(". ")[0],
        epilog=format_examples(question.examples),
        params=[bare, *options, format_option],
    )


def _option(argument: Argument) -> click.Option:
    flag = "--" + argument.name.replace("_", "-")
    if argument.name == "chart":
        return click.Option([flag], type=click.File("wb", lazy=True), metavar="FILE", help="Also write a PNG chart.")
    if argument.type is bool:
        return click.Option([flag], is_flag=True, help=argument.description)
    default = f"  [default: {argument.default}]" if argument.default and not argument.is_required else ""
    complete = partial(_complete, argument.name)
    return click.Option([flag], type=argument.type, help=argument.description + default, shell_complete=complete)


def _complete(argument: str, context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    given = context.find_root().params
    try:
        with reading(CliContext(given.get("config"), given.get("store")).store) as new_context:
            return suggestions(new_context(), argument, typed)
    except click.ClickException:
        return []
