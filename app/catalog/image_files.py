"""Converting an uploaded picture to the WebP files that are stored."""

import io
from threading import Lock
from typing import NamedTuple

lazy from PIL import Image, ImageOps

from app.core import limits
from app.core.errors import FieldError, InvalidRequestError
from app.core.messages import Message, _

_FORMATS = ("JPEG", "PNG", "WEBP")
_MAX_SIDE, _MAX_THUMBNAIL_SIDE = 1_200, 400
# A decoded picture takes up to 100 MB, so a process converts one at a time.
_conversion_lock = Lock()


class ImageFiles(NamedTuple):
    content: bytes
    thumbnail: bytes


def convert_image(data: bytes) -> ImageFiles:
    """Return `data` upright, resized and without metadata such as a GPS position.

    Raise an InvalidRequestError if it is not a picture, or is too large.
    """
    if len(data) > limits.MAX_IMAGE_BYTES:
        megabytes = limits.MAX_IMAGE_BYTES // 2**20
        raise _build_error(_("the picture is over {megabytes} MB", megabytes=megabytes))
    with _conversion_lock:
        try:
            image = _decode_image(data)
        except Image.DecompressionBombError, Image.DecompressionBombWarning:
            megapixels = limits.MAX_IMAGE_PIXELS // 10**6
            message = _("the picture has over {megapixels} megapixels", megapixels=megapixels)
            raise _build_error(message) from None
        except OSError, ValueError, SyntaxError:  # Pillow raises the last for a corrupt PNG chunk
            raise _build_error(_("the file is not a JPEG, PNG or WebP picture")) from None
        return ImageFiles(
            _encode_image(image, _MAX_SIDE), _encode_image(image, _MAX_THUMBNAIL_SIDE)
        )


def _decode_image(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=_FORMATS)
    image.draft(None, (_MAX_SIDE, _MAX_SIDE))  # a JPEG is then decoded at a fraction of its size
    if image.width * image.height > limits.MAX_IMAGE_PIXELS:
        raise Image.DecompressionBombError
    ImageOps.exif_transpose(image, in_place=True)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    image.load()
    return image if image.mode == mode else image.convert(mode)


def _encode_image(image: Image.Image, max_side: int) -> bytes:
    """Reduce `image` in place to `max_side`, and return it as WebP."""
    image.thumbnail((max_side, max_side))
    file = io.BytesIO()
    image.save(file, "WEBP", quality=82)
    return file.getvalue()


def _build_error(message: Message) -> InvalidRequestError:
    return InvalidRequestError(FieldError(("file",), "invalid_image", message))
