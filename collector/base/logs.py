"""Structured logs on standard error: JSON lines, or readable ones on a terminal."""

import logging
import sys
import traceback
from pathlib import Path
from typing import Any

import structlog


def configure_logging(level: str) -> None:
    on_terminal = sys.stderr.isatty()
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.dev.ConsoleRenderer(repr_native_str=True, sort_keys=False)
            if on_terminal
            else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    # urllib3 quotes headers that it cannot parse, cookies included. What matters of APScheduler's we log.
    for library in ("urllib3", "apscheduler"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)


def describe_crash(error: BaseException) -> dict[str, Any]:
    """Where a bug struck. Not the exception's message, which may quote the data that set it off."""
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    return {
        "exception": type(error).__name__,
        "frames": [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames],
    }
