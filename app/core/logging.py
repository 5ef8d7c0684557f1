"""Logging configuration."""

import logging
import sys
from contextlib import suppress
from typing import override

import structlog
from structlog.typing import Processor


class _BestEffortLogger(structlog.WriteLogger):
    """Drops a record that cannot be written, as `logging` does, so a full disk fails no request."""

    @override
    def msg(self, message: str) -> None:
        with suppress(OSError):
            super().msg(message)

    debug = info = warning = error = exception = critical = msg


def configure_logging() -> None:
    """Write Earmark's and its libraries' log records to standard error as JSON lines."""
    shared_processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    stream = sys.stderr  # Celery later replaces it with a proxy for a logger
    renderer = structlog.processors.JSONRenderer(default=str)
    structlog.configure(
        processors=[*shared_processors, renderer],
        logger_factory=lambda *_: _BestEffortLogger(stream),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared_processors)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
