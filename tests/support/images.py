"""Picture files for uploads."""

import io

from PIL import Image


def build_picture(size=(3000, 1500), image_format="JPEG", mode="RGB", **options):
    file = io.BytesIO()
    Image.new(mode, size).save(file, image_format, **options)
    return file.getvalue()
