"""The Celery application that workers run: `celery -A workers.app`."""

from typing import override

import structlog
from celery import Celery, Task, signals

from app.core.broker import QUEUES, configure_celery
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS, create_database_app
from app.core.logging import configure_logging
from app.core.memory import tune_allocator_and_gc
from app.payments.stripe_gateway import ProviderKeyRejectedError, ProviderOutcomeUnknownError

logger = structlog.get_logger()
flask_app = create_database_app()


class DatabaseTask(Task):  # type: ignore[type-arg]
    """Runs in the Flask application context. An outage is only logged: the row is still due."""

    resultrepr_maxsize = 8192  # so that Flower can find every order of a full batch

    @override
    def __call__(self, *args: object, **kwargs: object) -> object:
        try:
            with flask_app.app_context():
                return self.run(*args, **kwargs)
        except (
            *DATABASE_UNAVAILABLE_ERRORS,
            ProviderKeyRejectedError,
            ProviderOutcomeUnknownError,
        ) as error:
            logger.warning("task.postponed", task=self.name, error=str(error))
            self.request.chain = None
            return f"postponed: {type(error).__name__}"


_TASK_MODULES = [f"workers.{name}" for name in (*QUEUES, "heartbeats")]
celery = configure_celery(Celery("earmark", task_cls=DatabaseTask, include=_TASK_MODULES))
signals.setup_logging.connect(lambda **_: configure_logging(), weak=False)
signals.worker_init.connect(lambda **_: tune_allocator_and_gc(), weak=False)
