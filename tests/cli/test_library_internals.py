"""Guards on the undocumented library attributes that Earmark sets."""

import inspect

from celery.app.amqp import AMQP
from granian.server import mp
from granian.server.mp import WorkerProcess


def test_granian_reads_spawn_method_attribute():
    assert WorkerProcess._spawn_method in ("spawn", "fork")
    assert "get_context(self._spawn_method)" in inspect.getsource(WorkerProcess)


def test_granian_creates_its_application_from_the_replaced_attribute():
    assert "_rsgi_impl.AsyncIORSGIApp(callback, loop, log_access_fmt)" in inspect.getsource(mp)


def test_celery_reads_argsrepr_maxsize_attribute():
    assert "self.argsrepr_maxsize" in inspect.getsource(AMQP)
