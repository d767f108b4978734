"""The layout of `--help`: commands in titled sections, and examples at the end."""

from collections.abc import Iterable
from typing import Any

import click


class SectionedGroup(click.Group):
    """A group whose help lists its commands under titles, in the order in which they were added."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sections: dict[str, list[click.Command]] = {}

    def add_section(self, title: str, commands: Iterable[click.Command]) -> None:
        """Add commands that the help lists together under a title."""
        self.sections[title] = list(commands)
        for command in self.sections[title]:
            self.add_command(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write each section, with the whole summary of each command. Click's own list cuts summaries short."""
        # One width for all the names lines the summaries up from one section to the next.
        name_width = max(len(name) for name in self.commands)
        for title, commands in self.sections.items():
            rows = [(f"{command.name:{name_width}}", command.short_help or "") for command in commands]
            with formatter.section(title):
                formatter.write_dl(rows)


def format_examples(*examples: str) -> str:
    """Return command lines, given without the program's name, as the last section of a command's help."""
    lines = [f"  yesternet {example}" for example in examples]
    # The backspace tells click not to rewrap the lines.
    return "\n".join(["\b", "Examples:", *lines])
