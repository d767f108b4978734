"""`yesternet completion`: prints the script with which a shell completes command lines."""

import click
lazy from click.shell_completion import shell_complete

from yesternet.help_layout import format_examples


@click.command(
    short_help="Print a script for tab completion in a shell.",
    epilog=format_examples("completion bash > ~/.local/share/bash-completion/completions/yesternet"),
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), help="Print the script for this shell.")
@click.pass_context
def completion(click_context: click.Context, shell: str) -> None:
    """Print a script that completes commands, options, kinds and names."""
    program = click_context.find_root().command
    shell_complete(program, {}, "yesternet", "_YESTERNET_COMPLETE", f"{shell}_source")
