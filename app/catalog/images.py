"""Storing the photos of products and units, and the seller's logo.

Each upload gets a new random id. Its URL is therefore unguessable, and can be cached for ever.
"""

from string.templatelib import Template
from typing import NamedTuple
from uuid import UUID, uuid4

from app.catalog.image_files import ImageFiles
from app.catalog.image_schemas import PhotoView
from app.catalog.models import ProductRecord
from app.catalog.products import normalize_sku
from app.core.db.base import Record
from app.core.db.connection import Connection
from app.core.db.locks import lock_catalog
from app.core.db.versioned_rows import RowEdit, lock_versioned_row, update_versioned_row
from app.core.errors import require_found
from app.core.resource_names import ResourceName
from app.core.versions import Precondition
from app.events.edits import record_edit


class ImageOwner(NamedTuple):
    """The row that matches `condition`, whose `column` refers to an image."""

    record_type: type[Record]
    condition: Template
    resource_name: ResourceName
    column: str = "photo_id"


def replace_image(
    connection: Connection, owner: ImageOwner, files: ImageFiles | None, precondition: Precondition
) -> tuple[UUID | None, RowEdit]:
    """Give `owner` the image `files`, or none, and return its id. Delete the previous image."""
    table: str = owner.record_type.__tablename__
    version = lock_versioned_row(connection, table, owner.condition, precondition)
    require_found(version, owner.resource_name)
    connection.execute(t"""
        DELETE FROM images
        WHERE id = (SELECT {owner.column:i} FROM {table:i} WHERE {owner.condition:q})
    """)
    image_id = None
    if files:
        image_id = uuid4()
        connection.execute(t"""
            INSERT INTO images (id, content, thumbnail)
            VALUES ({image_id}, {files.content}, {files.thumbnail})
        """)
    values = {owner.column: image_id}
    edit = update_versioned_row(
        connection, owner.record_type, owner.condition, values, precondition
    )
    assert edit
    return image_id, edit._replace(changed=[name.removesuffix("_id") for name in edit.changed])


def replace_product_photo(
    connection: Connection, sku: str, files: ImageFiles | None, precondition: Precondition
) -> PhotoView:
    lock_catalog(connection)
    condition = t"sku_key = {normalize_sku(sku)}"
    owner = ImageOwner(ProductRecord, condition, "product")
    photo_id, edit = replace_image(connection, owner, files, precondition)
    stored_sku = connection.fetch_scalar(str, t"SELECT sku FROM products WHERE {condition:q}")
    record_edit(connection, "product", edit, sku=stored_sku)
    return PhotoView(version=edit.version, photo_id=photo_id)


def read_image(connection: Connection, image_id: UUID, *, is_thumbnail: bool) -> bytes:
    """Return the WebP file of the image `image_id`, or raise a NotFoundError."""
    column = "thumbnail" if is_thumbnail else "content"
    select = t"SELECT {column:i} FROM images WHERE id = {image_id}"
    return require_found(connection.fetch_optional_scalar(bytes, select), "image")
