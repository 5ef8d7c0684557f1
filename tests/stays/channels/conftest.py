import pytest
from werkzeug import Response


@pytest.fixture
def sync_calendar(environment, http_server):
    """Return a function that serves `response` as the feed `name`, syncs it and returns it."""
    environment.create_unit()

    def serve_and_sync(response, name="airbnb"):
        http_server.response = Response(response) if isinstance(response, str) else response
        environment.staff.put(f"/units/lake/feeds/{name}", {"url": http_server.url})
        environment.staff.post(f"/units/lake/feeds/{name}/sync", expected_status=202)
        environment.drain_queues()
        return environment.staff.get(f"/units/lake/feeds/{name}")

    return serve_and_sync
