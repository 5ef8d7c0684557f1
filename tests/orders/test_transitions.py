"""The table of allowed status transitions."""

from uuid import UUID

import pytest

from app.events.payloads.orders import OrderValidated
from app.orders.locking import OrderUnitOfWork
from app.orders.models import OrderStatus
from app.orders.transitions import ALLOWED_TRANSITIONS, transition_order


def test_every_status_is_listed_and_reachable():
    assert ALLOWED_TRANSITIONS.keys() == set(OrderStatus)
    reachable_statuses = {*statuses for statuses in ALLOWED_TRANSITIONS.values()}
    assert reachable_statuses == set(OrderStatus) - {OrderStatus.QUEUED}


def test_unlisted_transition_is_rejected(environment):
    environment.create_product("COD", 1)
    order = environment.complete_order(environment.create_buyer().place_order(COD=1))
    with environment.connection.open_transaction():
        unit_of_work = OrderUnitOfWork(environment.connection, [UUID(order["id"])])
        with pytest.raises(RuntimeError, match="from confirmed to validated"):
            transition_order(unit_of_work, unit_of_work.orders[0], OrderValidated())
    assert environment.staff.refresh_resource(order)["status"] == "confirmed"
