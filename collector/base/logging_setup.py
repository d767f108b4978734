"""Structured logs on standard error: JSON lines, or readable ones on a terminal."""

import logging
import sys
import traceback
from pathlib import Path
from typing import Any

import structlog

_MAX_FRAMES = 8


def configure_logging(level: str) -> None:
    """Send the logs of this level and above to standard error."""
    renderer: structlog.typing.Processor
    if sys.stderr.isatty():
        renderer = structlog.dev.ConsoleRenderer(repr_native_str=True, sort_keys=False)
    else:
        renderer = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    # urllib3 quotes headers that it cannot parse, cookies included. We log ourselves what matters of APScheduler.
    for library in ("urllib3", "apscheduler"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)


def describe_crash(error: BaseException) -> dict[str, Any]:
    """Return where a bug struck, for the log. The exception's message is left out: it may quote a secret."""
    frames = traceback.extract_tb(error.__traceback__)[-_MAX_FRAMES:]
    return {
        "exception": type(error).__name__,
        "frames": [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames],
    }
