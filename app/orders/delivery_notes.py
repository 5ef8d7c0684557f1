"""The delivery note of a shipment: its goods and lots, and both parties."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from app.accounts.customers import read_customer
from app.accounts.principals import Principal
from app.accounts.schemas import CustomerView
from app.catalog.schemas import WarehouseView
from app.core.addresses import Address
from app.core.db.connection import Connection
from app.inventory.schemas import StockOrderLineView
from app.orders.documents import SHIPMENT, get_document_order_id, list_documents
from app.orders.fulfillment_schemas import LotQuantityView, ShipmentView
from app.orders.queries import read_order
from app.orders.schemas import OrderView


class DeliveryNoteRow(NamedTuple):
    line: StockOrderLineView
    lot: LotQuantityView | None
    quantity: Decimal


class DeliveryNote(NamedTuple):
    shipment: ShipmentView
    # The shipment's position among those of its order, from 1.
    sequence_number: int
    dispatched_on: date
    order: OrderView
    warehouse: WarehouseView
    # It is None for a guest's order.
    customer: CustomerView | None

    @property
    def number(self) -> str:
        return self.shipment.reference or f"{self.order.number}/{self.sequence_number}"

    @property
    def delivery_address(self) -> Address | None:
        return self.order.delivery_address or (self.customer.address if self.customer else None)

    def list_rows(self) -> list[DeliveryNoteRow]:
        """Return one row for each lot, and one for each line whose goods have no lot."""
        lines = {line.id: line for line in self.order.lines if isinstance(line, StockOrderLineView)}
        rows = []
        for item in self.shipment.lines:
            line = lines[item.line_id]
            rows += [DeliveryNoteRow(line, lot, lot.quantity) for lot in item.lots]
            if item.quantity and not item.lots:
                rows.append(DeliveryNoteRow(line, None, item.quantity))
        return rows


def read_delivery_note(
    connection: Connection, principal: Principal, shipment_id: UUID
) -> DeliveryNote:
    order_id = get_document_order_id(connection, SHIPMENT, shipment_id)
    order = read_order(connection, principal, order_id)
    shipments = list_documents(connection, SHIPMENT, order_id)
    index = [shipment.id for shipment in shipments].index(shipment_id)
    select = t"""
        SELECT warehouses.* FROM shipment_lines JOIN stock ON stock.id = stock_id
        JOIN warehouses ON warehouses.id = warehouse_id WHERE document_id = {shipment_id} LIMIT 1
    """
    warehouse = connection.fetch_one(WarehouseView, select)
    customer_id = connection.fetch_optional_scalar(
        int, t"SELECT customer_id FROM orders WHERE id = {order_id}"
    )
    return DeliveryNote(
        shipment=shipments[index],
        sequence_number=index + 1,
        dispatched_on=shipments[index].created_at.astimezone(ZoneInfo(warehouse.timezone)).date(),
        order=order,
        warehouse=warehouse,
        customer=read_customer(connection, customer_id) if customer_id else None,
    )
