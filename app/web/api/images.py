"""Endpoints for photos, and for the seller's name and logo."""

from uuid import UUID

from flask import Blueprint, Response

from app.accounts.principals import ALL_ROLES, BACK_OFFICE_ROLES
from app.catalog import images, seller
from app.catalog.image_files import convert_image
from app.catalog.image_schemas import PhotoView, SellerRequest, SellerView
from app.core.db.connection import open_connection
from app.core.errors import NotFoundError
from app.core.versions import Precondition
from app.stays.units import replace_unit_photo
from app.web.context import RequestContext
from app.web.endpoints import ApiRouter
from app.web.parsing import read_uploaded_file
from app.web.rate_limits import enforce_anonymous_rate_limit

router = ApiRouter("Images")
download_blueprint = Blueprint("image_downloads", __name__)


@router.add_endpoint("PUT /products/<code:sku>/photo", BACK_OFFICE_ROLES, accepts_file=True)
def put_product_photo(context: RequestContext, sku: str, precondition: Precondition) -> PhotoView:
    """Set a product's photo from a JPEG, PNG or WebP file."""
    files = convert_image(read_uploaded_file())
    return images.replace_product_photo(context.connection, sku, files, precondition)


@router.add_endpoint("DELETE /products/<code:sku>/photo", BACK_OFFICE_ROLES)
def delete_product_photo(
    context: RequestContext, sku: str, precondition: Precondition
) -> PhotoView:
    """Remove a product's photo."""
    return images.replace_product_photo(context.connection, sku, None, precondition)


@router.add_endpoint("PUT /units/<code:code>/photo", BACK_OFFICE_ROLES, accepts_file=True)
def put_unit_photo(context: RequestContext, code: str, precondition: Precondition) -> PhotoView:
    """Set a unit's photo from a JPEG, PNG or WebP file."""
    files = convert_image(read_uploaded_file())
    return replace_unit_photo(context.connection, code, files, precondition)


@router.add_endpoint("DELETE /units/<code:code>/photo", BACK_OFFICE_ROLES)
def delete_unit_photo(context: RequestContext, code: str, precondition: Precondition) -> PhotoView:
    """Remove a unit's photo."""
    return replace_unit_photo(context.connection, code, None, precondition)


@router.add_endpoint("GET /seller", ALL_ROLES)
def get_seller(context: RequestContext) -> SellerView:
    """Read the seller's name and logo."""
    return seller.read_seller(context.connection)


@router.add_endpoint("PUT /seller", BACK_OFFICE_ROLES)
def put_seller(
    context: RequestContext, body: SellerRequest, precondition: Precondition
) -> SellerView:
    """Set the seller's name."""
    return seller.save_seller(context.connection, body, precondition)


@router.add_endpoint("PUT /seller/logo", BACK_OFFICE_ROLES, accepts_file=True)
def put_logo(context: RequestContext, precondition: Precondition) -> SellerView:
    """Set the seller's logo from a JPEG, PNG or WebP file."""
    files = convert_image(read_uploaded_file())
    return seller.replace_logo(context.connection, files, precondition)


@router.add_endpoint("DELETE /seller/logo", BACK_OFFICE_ROLES)
def delete_logo(context: RequestContext, precondition: Precondition) -> SellerView:
    """Remove the seller's logo."""
    return seller.replace_logo(context.connection, None, precondition)


@download_blueprint.get("/images/<uuid:image_id>.webp", defaults={"is_thumbnail": False})
@download_blueprint.get("/images/<uuid:image_id>-thumbnail.webp", defaults={"is_thumbnail": True})
def download_image(image_id: UUID, is_thumbnail: bool) -> Response:
    """Return an image. Only unknown ids are rate-limited, because one page shows many images."""
    try:
        with open_connection() as connection:
            content = images.read_image(connection, image_id, is_thumbnail=is_thumbnail)
    except NotFoundError:
        enforce_anonymous_rate_limit()
        raise
    headers = {"Cache-Control": "max-age=31536000, immutable", "X-Content-Type-Options": "nosniff"}
    return Response(content, mimetype="image/webp", headers=headers)
