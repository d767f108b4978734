"""The examples in `--help`, for the commands that are not questions."""

from collections.abc import Iterable

EXAMPLES = {
    "": ("what-changed --since yesterday", "--store yesternet-demo overview", "find --help"),
    "init": (
        "init",
        "init --type unifi --url https://unifi.example.net --secret-env UNIFI_API_KEY --accept-certificate",
    ),
    "check": ("check", "check home", "check --notifications"),
    "report": ("report --since 24h --output today.html", "report --since 7d --controller home,tower -o week.html"),
    "backup": ("backup /var/backups/yesternet/$(date +%F)",),
    "export": ("export --at yesterday > before.json", "export --format parquet archive"),
    "shell": ("shell", "shell -c 'FROM device'"),
    "forget": ("forget old-office",),
    "collect": ("collect --once", "--config /etc/yesternet/config.toml collect"),
    "serve": ("--store data serve", "serve --http --host 0.0.0.0 --allow-host nas.example.net --disable sql"),
    "demo": ("demo", "--store /tmp/demo demo"),
    "completion": ("completion bash > ~/.local/share/bash-completion/completions/yesternet",),
}


def examples_of(command: str) -> str:
    """Return the end of a command's help."""
    return format_examples(EXAMPLES[command])


def format_examples(examples: Iterable[str]) -> str:
    """Return command lines as a section of help."""
    # The backspace tells click not to rewrap the lines.
    return "\n".join(["\b", "Examples:", *(f"  yesternet {example}" for example in examples)])
