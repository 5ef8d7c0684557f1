"""The name and the logo of the business that sells through this installation."""

from app.catalog.image_files import ImageFiles
from app.catalog.image_schemas import SellerRequest, SellerView
from app.catalog.images import ImageOwner, replace_image
from app.catalog.models import SellerRecord
from app.core.db.connection import Connection
from app.core.db.versioned_rows import update_versioned_row
from app.core.versions import Precondition


def read_seller(connection: Connection) -> SellerView:
    return connection.fetch_one(SellerView, t"SELECT * FROM seller")


def save_seller(
    connection: Connection, request: SellerRequest, precondition: Precondition
) -> SellerView:
    update_versioned_row(connection, SellerRecord, t"id", request.model_dump(), precondition)
    return read_seller(connection)


def replace_logo(
    connection: Connection, files: ImageFiles | None, precondition: Precondition
) -> SellerView:
    owner = ImageOwner(SellerRecord, t"id", "seller", "logo_id")
    replace_image(connection, owner, files, precondition)
    return read_seller(connection)
