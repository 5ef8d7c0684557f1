"""Why an order failed, as its pages and its e-mail say it."""

from datetime import date

from app.core.messages import Message, _, attach_unit, join_messages
from app.core.stored_messages import parse_message
from app.holds.schemas import LineTypeName
from app.orders.failure_schemas import FailedStayLine, FailedStockLine
from app.orders.models import FailureCode
from app.orders.schemas import OrderView


def parse_failure_message(code: str, message: str) -> str:
    """Return a failure's `message` as a Message, unless it is a reason that staff typed."""
    return message if code == FailureCode.RELEASED_BY_STAFF else parse_message(message)


def describe_failure(order: OrderView) -> list[str]:
    """Return the cause of the failure of `order`, and then a sentence for each failed line."""
    if not order.failure:
        return []
    return [
        parse_failure_message(order.failure.code, order.failure.message),
        *(
            _describe_stock_line(order, line)
            if line["kind"] == LineTypeName.STOCK
            else _describe_stay_line(order, line)
            for line in order.failure.lines
        ),
    ]


def find_product(order: OrderView, sku: str) -> tuple[str, str]:
    """Return the name and the unit of `sku`. If `order` has no such line, its name is the SKU."""
    lines = (line for line in order.lines if line.kind == LineTypeName.STOCK and line.sku == sku)
    return next(((line.name, line.unit) for line in lines), (sku, ""))


def describe_shortage_causes(line: FailedStockLine, unit: str) -> Message:
    """Return the causes in the `message` of a short `line` so that they can be translated."""
    causes: list[str] = []
    if "expiring" in line:
        quantity = attach_unit(line["expiring"], unit)
        causes.append(_("{quantity} expires too soon for your delivery date", quantity=quantity))
    if "next_expected_on" in line:
        day = date.fromisoformat(line["next_expected_on"])
        causes.append(_("more can be delivered from {day}", day=day))
    if "message" in line and not causes:
        causes.append(parse_message(line["message"]))
    return join_messages("; ", causes)


def _describe_stock_line(order: OrderView, line: FailedStockLine) -> str:
    name, unit = find_product(order, line["sku"])
    if "available" not in line:
        return _("{name} is no longer sold.", name=name)
    clause = _(
        "{name}: {available} could be had, of the {requested} ordered",
        name=name,
        available=attach_unit(line["available"], unit),
        requested=attach_unit(line["requested"], unit),
    )
    return _build_sentence(clause, describe_shortage_causes(line, unit))


def _describe_stay_line(order: OrderView, line: FailedStayLine) -> str:
    stays = (stay for stay in order.lines if stay.kind == LineTypeName.STAY)
    name = next((stay.name for stay in stays if stay.unit == line["unit"]), line["unit"])
    if "check_in" not in line:
        return _("{name} is no longer sold.", name=name)
    stay = _(
        "{name}, {check_in} to {check_out}",
        name=name,
        check_in=date.fromisoformat(line["check_in"]),
        check_out=date.fromisoformat(line["check_out"]),
    )
    if "message" in line:
        return _build_sentence(stay, parse_message(line["message"]))
    return _("{stay}: these nights are not free.", stay=stay)


def _build_sentence(clause: str, cause: str) -> str:
    if cause:
        return _("{clause}: {cause}.", clause=clause, cause=cause)
    return _("{clause}.", clause=clause)
