"""Optimistic concurrency control: a write may name the version that its sender has read.

A use case checks the version under the lock that guards the resource, so that of two writes with
the same version, only one succeeds.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from app.core.errors import ApiError, ErrorCode, FieldError
from app.core.fields import RequestModel
from app.core.messages import _

# The version of a resource that does not exist.
MISSING_VERSION = 0


class VersionedView(BaseModel):
    version: int = Field(
        description="It rises with every edit of the settings, and is the `ETag`. Send it as "
        "`If-Match` or `expected_version`, so that a write cannot overwrite a later edit."
    )


class VersionedItem(RequestModel):
    expected_version: int | None = Field(
        None,
        ge=MISSING_VERSION,
        strict=True,
        description="If the `version` is another, nothing is saved. 0 means that the resource "
        "must not exist yet.",
    )


class VersionedBatchResult(BaseModel):
    saved: int = Field(description="The number of items.")
    versions: list[int] = Field(description="The `version` of each item, in the request's order.")


@dataclass(frozen=True, slots=True)
class Precondition:
    """The condition of an `If-Match` header. By default there is none, and every check passes."""

    # The strong entity tags, without quotes.
    tags: Collection[str] | None = None
    # The header is `*`, which matches any resource that exists.
    is_wildcard: bool = False

    @property
    def is_set(self) -> bool:
        return self.tags is not None or self.is_wildcard

    def matches_tags(self, *current_tags: str) -> bool:
        """Return whether the condition holds for an existing resource with `current_tags`."""
        return self.tags is None or any(tag in self.tags for tag in current_tags)

    def check_version(self, version: int | str) -> None:
        """Raise PRECONDITION_FAILED unless the condition holds for a resource at `version`."""
        if self.is_set and (version == MISSING_VERSION or not self.matches_tags(str(version))):
            detail = _(
                "If-Match does not match: the resource {state}.", state=_describe_version(version)
            )
            raise ApiError(ErrorCode.PRECONDITION_FAILED, detail, current_version=version)


UNCONDITIONAL = Precondition()


def check_item_versions(
    items: Iterable[VersionedItem], versions: Sequence[int], precondition: Precondition
) -> None:
    """Check the current `versions` of `items` against their expected ones and `precondition`."""
    errors = []
    for index, (item, version) in enumerate(zip(items, versions, strict=True)):
        precondition.check_version(version)
        if item.expected_version not in (None, version):
            error = FieldError(
                ("items", index, "expected_version"),
                ErrorCode.PRECONDITION_FAILED,
                _(
                    "version {expected_version} was expected, but the resource {state}",
                    expected_version=item.expected_version,
                    state=_describe_version(version),
                ),
            )
            errors.append(error)
    if errors:
        detail = _("Nothing was saved: {message}.", message=errors[0].message)
        raise ApiError(ErrorCode.PRECONDITION_FAILED, detail, field_errors=errors)


def _describe_version(version: int | str) -> str:
    """Describe `version` for the API. The catalogues omit this clause."""
    return "does not exist" if version == MISSING_VERSION else f"is at version {version}"
