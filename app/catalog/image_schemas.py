from uuid import UUID

from pydantic import BaseModel, Field, computed_field

from app.core.fields import Name, RequestModel
from app.core.settings import get_settings
from app.core.versions import VersionedView


def build_image_path(image_id: UUID, *, is_thumbnail: bool = False) -> str:
    return f"/images/{image_id}{'-thumbnail' if is_thumbnail else ''}.webp"


def _build_image_url(image_id: UUID | None, *, is_thumbnail: bool = False) -> str | None:
    path = image_id and build_image_path(image_id, is_thumbnail=is_thumbnail)
    return f"{get_settings().base_url}{path}" if path else None


class PhotoFields(BaseModel):
    photo_id: UUID | None = Field(None, exclude=True)

    @computed_field(description="The photo, at most 1,200 pixels wide and high.")  # type: ignore[prop-decorator]
    @property
    def photo_url(self) -> str | None:
        return _build_image_url(self.photo_id)

    @computed_field(description="The photo, at most 400 pixels wide and high.")  # type: ignore[prop-decorator]
    @property
    def thumbnail_url(self) -> str | None:
        return _build_image_url(self.photo_id, is_thumbnail=True)


class PhotoView(VersionedView, PhotoFields):
    """The photo of a product or a unit, and that resource's version."""


class SellerRequest(RequestModel):
    name: Name | None = Field(
        description="The name that pages and e-mails show instead of Earmark."
    )


class SellerView(VersionedView):
    name: str | None = Field(description="The business that sells through this installation.")
    logo_id: UUID | None = Field(None, exclude=True)

    @computed_field(description="The logo, at most 400 pixels wide and high.")  # type: ignore[prop-decorator]
    @property
    def logo_url(self) -> str | None:
        return _build_image_url(self.logo_id, is_thumbnail=True)
