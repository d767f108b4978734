"""What `--help` says, for the program and for each of its commands."""

import re

import click
import pytest
from click.testing import CliRunner

from analysis.questions import QUESTIONS
from yesternet.cli import main


def help_of(*command):
    return CliRunner().invoke(main, [*command, "--help"], terminal_width=78, catch_exceptions=False).stdout


def is_in_whole_sentences(text):
    """Tell "Only these." and "[default: 8765]" from sentences, as far as a pattern can."""
    sentences = re.sub(r" +\[default: .*\]$", "", text or "")
    return bool(re.fullmatch(r"[A-Z].*[.?]", sentences, re.DOTALL)) and len(sentences.split()) >= 4


def test_every_command_is_listed_once_under_a_title():
    sections = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", help_of(), re.M))
    del sections["Options"]
    listed = {title: re.findall(r"^  (\S+)", lines, re.M) for title, lines in sections.items()}
    assert list(listed) == [
        "Asking questions",
        "Reasoning about the network",
        "Setting up and running",
        "Looking after the store",
    ]
    assert "check-flow" in listed["Reasoning about the network"]
    assert sorted(name for names in listed.values() for name in names) == sorted(main.commands)


@pytest.mark.parametrize("name", main.commands)
def test_a_commands_whole_summary_is_on_its_line_of_the_list(name):
    summary = main.commands[name].short_help
    assert is_in_whole_sentences(summary)
    assert not summary.endswith("...")
    assert re.search(rf"^  {name} +{re.escape(summary)}$", help_of(), re.M)


@pytest.mark.parametrize("command", [main, *main.commands.values()], ids=lambda command: command.name)
def test_every_option_and_argument_is_described_in_whole_sentences(command):
    clumsy = {
        parameter.name: parameter.help for parameter in command.params if not is_in_whole_sentences(parameter.help)
    }
    assert clumsy == {}


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_a_question_has_help_of_its_own_besides_the_short_descriptions_for_mcp(question):
    assert [argument.name for argument in question.arguments if argument.help == argument.description] == []


@pytest.mark.parametrize("name", main.commands)
def test_the_help_shows_the_description_of_each_bare_argument(name):
    shown = "".join(help_of(name).split())
    for parameter in main.commands[name].params:
        if isinstance(parameter, click.Argument):
            assert "".join(parameter.help.split()) in shown
