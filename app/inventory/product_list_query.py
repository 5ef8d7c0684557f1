"""The query string of a product list."""

import csv
from typing import Annotated

from pydantic import AfterValidator, Field

from app.core import limits
from app.core.fields import Code, Text
from app.core.messages import build_api_message
from app.core.pagination import PageQuery
from app.inventory.product_sorting import ProductSort
from app.inventory.schemas import AvailabilityQuery


def split_skus(text: str) -> list[str]:
    """Split `text` as one CSV record, because a SKU may contain a comma. Raise a ValueError."""
    try:
        fields = next(csv.reader([text], skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise ValueError(
            build_api_message("the value is not a comma-separated list: {error}", error=error)
        ) from None
    skus = [sku for field in fields if (sku := field.strip())]
    if not 1 <= len(skus) <= limits.MAX_PAGE_ITEMS:
        raise ValueError(
            build_api_message(
                "the list needs 1 to {maximum} SKUs, and has {count}",
                maximum=limits.MAX_PAGE_ITEMS,
                count=len(skus),
            )
        )
    return skus


def _validate_skus(text: str) -> str:
    split_skus(text)
    return text


class ProductQuery(PageQuery[Text], AvailabilityQuery):
    q: Code | None = Field(
        None, description="Words of the name, SKU or category. Letter case and accents are ignored."
    )
    category: Code | None = Field(None, description="Only the products of this category.")
    skus: Annotated[Text, AfterValidator(_validate_skus)] | None = Field(
        None,
        description="Only these comma-separated SKUs. Put a SKU that contains a comma in double "
        "quotes. Unknown SKUs are left out.",
    )
    available: bool | None = Field(
        None, description="Only the products whose `stock.available` is, or is not, above 0."
    )
    sort: ProductSort = Field(
        ProductSort.SKU, description="The order of the list. A buyer's own prices count."
    )
