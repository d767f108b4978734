"""Makes a command of each question, with an option for each of its arguments.

A command's main arguments can also be given bare, as in `yesternet find printer`. Those are the arguments that its
question requires, or else its first one. Where that is a time and the question also takes `text`, a bare value that is
not a time is the text: `exposure 6d` is about a past time, and `exposure web` searches for "web".
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from analysis.answers.arguments import Argument
from analysis.answers.question import Question
from analysis.query.last_event_times import TIME_ARGUMENTS
from analysis.text.times import event_named_by, parse_time
from store.errors import BadArgumentError
from yesternet.cli_context import CliContext
from yesternet.errors import explaining_errors
from yesternet.help_layout import format_examples
from yesternet.output import FORMATS, print_answer
from yesternet.store_access import reading
lazy from analysis.questions.argument_completion import suggestions

_USUAL_TABLE_ROWS = 100


def command_for(question: Question) -> click.Command:
    """Return the command that asks a question and prints its answer."""
    bare_arguments = _bare_arguments(question)

    @click.pass_obj
    def run(cli: CliContext, /, output_format: str, **values: Any) -> None:
        # `values` has each option by its argument's name, and each bare value by `_bare_name`. Merge the two.
        for argument in bare_arguments:
            bare_value = values.pop(_bare_name(argument))
            if bare_value is not None:
                values[_argument_meant(question, argument, bare_value, values)] = bare_value
        ask_and_print(cli.store, question, values, output_format)

    positionals = [_positional(question, argument) for argument in bare_arguments]
    options = [_option(argument) for argument in question.arguments]
    return click.Command(
        question.name.replace("_", "-"),
        callback=run,
        help=question.description,
        short_help=question.summary,
        epilog=format_examples(*question.examples),
        params=[*positionals, *options, _format_option()],
    )


def ask_and_print(store: Path, question: Question, values: dict[str, Any], output_format: str = "table") -> None:
    """Ask a question of a store and print the answer. Exit with an error if there is none, or only candidates.

    `values` has the arguments by name, such as {"since": "yesterday"}. Candidates are the things that an ambiguous name
    could mean.
    """
    # To the question, `chart` is a flag. On the command line it is the file that gets the chart.
    chart_file = values.get("chart")
    with explaining_errors(), reading(store) as new_context:
        context = new_context()
        # A person gets one page. A script gets every row unless it asks for fewer.
        if output_format == "table":
            context = replace(context, default_rows=_USUAL_TABLE_ROWS)
        answer = question.ask(context, values | {"chart": bool(chart_file)})
        print_answer(answer, context.now, output_format)
        if chart_file and answer.png:
            chart_file.write(answer.png)
        if answer.is_unresolved:
            sys.exit(1)


def _bare_arguments(question: Question) -> list[Argument]:
    """Return the arguments that can be given without their names: the required ones, or else the first."""
    required = [argument for argument in question.arguments if argument.is_required]
    return required or question.arguments[:1]


def _argument_meant(question: Question, argument: Argument, bare_value: str, values: dict[str, Any]) -> str:
    """Return the name of the argument that gets a bare value, which is one typed without an option's name.

    That is `argument`, unless it takes a time, the value is no time, and the question has a --text that was not given.
    `values` has the options by name, with None for those that were not given.
    """
    if _is_time_or_text(question, argument) and values["text"] is None and not _is_time(bare_value.strip()):
        return "text"
    if values[argument.name] is not None:
        raise click.UsageError(f"Give {argument.name} once: either bare or as {_flag(argument)}.")
    return argument.name


def _is_time_or_text(question: Question, argument: Argument) -> bool:
    """Return whether a bare argument is a time, of a question that can also search for a text."""
    return argument.name in TIME_ARGUMENTS and any(other.name == "text" for other in question.arguments)


def _is_time(value: str) -> bool:
    """Return whether a value reads as a time, such as 6d, yesterday or last upgrade."""
    if event_named_by(value):
        return True
    now = datetime.now(UTC)
    try:
        moment = parse_time("time", value, now)
    except BadArgumentError:
        return False
    # A number such as 3389 reads as a year, but one that has yet to come is a port.
    is_port = value.isdecimal() and moment > now
    return not is_port


def _positional(question: Question, argument: Argument) -> click.Argument:
    """Return the parameter that takes an argument bare."""
    metavar = argument.name.upper()
    if _is_time_or_text(question, argument):
        metavar += "|TEXT"
        help_text = f"A time, such as 6d or yesterday, is taken as {_flag(argument)}. Anything else is taken as --text."
    else:
        # The option's help, which is just below, has the rest.
        first_sentence, _, _ = argument.help.partition(". ")
        help_text = f"{first_sentence.removesuffix('.')}. This is the same as {_flag(argument)}."
    return click.Argument(
        [_bare_name(argument)],
        # Even a required argument need not be bare, since it can be named. The question reports one that is missing.
        required=False,
        metavar=metavar if argument.is_required else f"[{metavar}]",
        help=help_text,
        shell_complete=_completer(argument),
    )


def _option(argument: Argument) -> click.Option:
    """Return the option that takes an argument by its name."""
    flags = [_flag(argument)]
    if argument.name == "chart":
        help_text = "Also draw a chart, and write it to this file as a PNG image."
        return click.Option(flags, type=click.File("wb", lazy=True), metavar="FILE", help=help_text)
    # Click runs the lines of a list together, unless each is a paragraph of its own.
    help_text = "\n\n".join(line for line in argument.help.splitlines() if line)
    if argument.type is bool:
        return click.Option(flags, is_flag=True, help=help_text)
    if argument.default and not argument.is_required:
        # The question applies its default itself. To click, an option that was not given stays None.
        help_text += f"  [default: {argument.default}]"
    return click.Option(flags, type=argument.type, help=help_text, shell_complete=_completer(argument))


def _format_option() -> click.Option:
    """Return the option --format, which every question's command has."""
    return click.Option(
        ["--format", "output_format"],
        type=click.Choice(FORMATS, case_sensitive=False),
        default="table",
        show_default=True,
        help="Print the answer in this format. With json and csv you get every row and column, and the notes go to "
        "standard error.",
    )


def _flag(argument: Argument) -> str:
    """Return the name of an argument's option, such as --group-by."""
    return "--" + argument.name.replace("_", "-")


def _bare_name(argument: Argument) -> str:
    """Return the name under which click passes an argument's bare value, to keep it apart from its option's."""
    return f"bare_{argument.name}"


def _completer(argument: Argument) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Return the function that gives a shell the values of an argument which start with what was typed."""

    def complete(click_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
        # While a shell completes, click does not run `main`, which otherwise makes the `CliContext`.
        main_options = click_context.find_root().params
        cli = CliContext(main_options.get("config"), main_options.get("store"))
        try:
            with reading(cli.store) as new_context:
                return suggestions(new_context(), argument.name, typed)
        except click.ClickException:
            return []

    return complete
