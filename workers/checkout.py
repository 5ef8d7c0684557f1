"""The `checkout` queue, and its chain: revalidate > hard_lock > pay > allocate.

Each task returns the outcome of every order that it carried, for Flower.
"""

from typing import Any
from uuid import UUID

from celery import current_task

from app.checkout import pipeline
from app.checkout.outcomes import Outcomes
from workers.app import celery


@celery.task(name="checkout.revalidate")
def revalidate(order_ids: list[str], alone: bool = False) -> Outcomes:
    return _continue_chain(pipeline.run_revalidate(_parse_ids(order_ids), alone=alone))


@celery.task(name="checkout.hard_lock")
def hard_lock(order_ids: list[str]) -> Outcomes:
    return _continue_chain(pipeline.run_hard_lock(_parse_ids(order_ids)))


@celery.task(name="checkout.pay")
def pay(order_ids: list[str], via_provider: bool = False) -> Outcomes:
    return _continue_chain(pipeline.run_pay(_parse_ids(order_ids), via_provider=via_provider))


@celery.task(name="checkout.allocate")
def allocate(order_ids: list[str]) -> Outcomes:
    return _continue_chain(pipeline.run_allocate(_parse_ids(order_ids)))


def _parse_ids(order_ids: list[str]) -> list[UUID]:
    return [UUID(order_id) for order_id in order_ids]


def _continue_chain(result: pipeline.StepResult) -> Outcomes:
    """Pass only the advanced orders to the next task. If there are none, end the chain."""
    request: Any = current_task.request  # the stubs type `chain` as a list of strings
    if request.chain and result.advanced_ids:
        # Celery stores the remaining tasks in reverse. An immutable one is not passed the result.
        request.chain[-1] |= {"args": [list(map(str, result.advanced_ids))], "immutable": True}
    else:
        request.chain = None
    return result.outcomes
