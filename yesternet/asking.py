"""Makes a command of each question."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from store.errors import BadArgumentError, QuestionError, StoreError
from store.questions.asking import Context, Question
from store.questions.cells import printable
from store.reading.reader import Reader
from store.reading.sql_worker import SqlWorker
from yesternet.output import FORMATS, print_answer
from yesternet.places import Places

_ROWS_IN_A_TABLE = 100


@contextlib.contextmanager
def reading(store: Path) -> Iterator[Callable[[], Context]]:
    with Reader(store) as reader, SqlWorker(store) as sql_worker:
        yield lambda: Context(reader, sql_worker, datetime.now(UTC))


def ask(store: Path, question: Question, arguments: dict[str, Any], output_format: str = "table") -> None:
    try:
        with reading(store) as new_context:
            context = new_context()
            # A script gets every row unless it asks for fewer.
            if output_format == "table":
                context = replace(context, usual_rows=_ROWS_IN_A_TABLE)
            print_answer(question.ask(context, arguments), context.now, output_format)
    except (QuestionError, StoreError) as error:
        click.echo("Error: " + printable(str(error).replace("\n", " ")), err=True)
        sys.exit(2 if isinstance(error, BadArgumentError) else 1)


def command_for(question: Question) -> click.Command:
    # The first argument is what the question is about. It can be given bare, or by name like the others.
    subject = question.arguments[0]

    @click.pass_obj
    def run(places: Places, /, output_format: str, bare: str | None, **arguments: Any) -> None:
        if bare is not None and arguments[subject.name] is not None:
            raise click.UsageError(f"Give {subject.name} once: either bare or as --{subject.name}.")
        arguments[subject.name] = arguments[subject.name] if bare is None else bare
        ask(places.store, question, arguments, output_format)

    metavar = subject.name.upper() if subject.is_required else f"[{subject.name.upper()}]"
    options = [
        click.Option(
            [f"--{argument.name}"],
            type=argument.type,
            help=argument.description
            + (f"  [default: {argument.default}]" if argument.default and not argument.is_required else ""),
        )
        for argument in question.arguments
    ]
    format_option = click.Option(
        ["--format", "output_format"],
        type=click.Choice(FORMATS, case_sensitive=False),
        default="table",
        help="json and csv give every row and column, with notes on standard error.",
    )
    return click.Command(
        question.name.replace("_", "-"),
        callback=run,
        help=question.description,
        params=[click.Argument(["bare"], required=False, metavar=metavar), *options, format_option],
    )
