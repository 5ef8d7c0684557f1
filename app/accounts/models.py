from datetime import datetime
from decimal import Decimal

from sqlalchemy import CheckConstraint, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import (
    BooleanDefaultFalse,
    BooleanDefaultTrue,
    CreatedAtColumn,
    DecimalDefaultZero,
    IdentityColumn,
    IntegerDefaultZero,
    Record,
    VersionColumn,
)
from app.core.fields import JsonObject


class CustomerRecord(Record):
    __tablename__ = "customers"
    __table_args__ = (
        CheckConstraint("exposure >= 0", name="exposure_is_not_negative"),
        Index("customers_folded_ref_idx", text("fold_identifier(ref)")),
    )

    id: Mapped[IdentityColumn]
    version: Mapped[VersionColumn]
    ref: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    email: Mapped[str | None]
    vip: Mapped[BooleanDefaultFalse]
    active: Mapped[BooleanDefaultTrue]
    warehouse_id: Mapped[int] = mapped_column(ForeignKey("warehouses.id"))
    credit_limit: Mapped[Decimal | None]
    # The sum of `exposure` over the customer's orders.
    exposure: Mapped[DecimalDefaultZero]
    tax_id: Mapped[str | None]
    phone: Mapped[str | None]
    # The fields of an `Address`.
    address: Mapped[JsonObject | None]
    payment_terms_days: Mapped[IntegerDefaultZero]
    min_shelf_life_days: Mapped[IntegerDefaultZero]
    # The values of `Weekday`. An empty list allows every day.
    delivery_weekdays: Mapped[list[str]] = mapped_column(server_default="{}")
    locale: Mapped[str | None]


class ApiKeyRecord(Record):
    __tablename__ = "api_keys"
    __table_args__ = (
        CheckConstraint(
            "role IN ('staff', 'integration', 'picker', 'buyer')", name="role_is_known"
        ),
        CheckConstraint("(role = 'buyer') = (customer_id IS NOT NULL)", name="buyer_has_customer"),
    )

    id: Mapped[IdentityColumn]
    # The SHA-256 hash of the key. The key itself is never stored.
    digest: Mapped[bytes] = mapped_column(unique=True)
    name: Mapped[str]
    role: Mapped[str]
    customer_id: Mapped[int | None] = mapped_column(ForeignKey("customers.id"))
    created_at: Mapped[CreatedAtColumn]
    revoked_at: Mapped[datetime | None]


class UserRecord(Record):
    """A person who signs in to the shop or the console."""

    __tablename__ = "users"
    __table_args__ = (
        CheckConstraint("role IN ('staff', 'picker', 'buyer')", name="role_is_known"),
        CheckConstraint("(role = 'buyer') = (customer_id IS NOT NULL)", name="buyer_has_customer"),
    )

    id: Mapped[IdentityColumn]
    email: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    customer_id: Mapped[int | None] = mapped_column(ForeignKey("customers.id"))
    # Null until the user has set a password through a password link.
    password_hash: Mapped[str | None]
    # Null until the user has chosen one.
    language: Mapped[str | None]


class SessionRecord(Record):
    __tablename__ = "sessions"
    __table_args__ = (Index(None, "expires_at"),)

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    expires_at: Mapped[datetime]


class AccessTokenRecord(Record):
    """An API session of `user_id`, or a buyer token that the key `key_id` issued."""

    __tablename__ = "access_tokens"
    __table_args__ = (
        CheckConstraint("(user_id IS NULL) <> (key_id IS NULL)", name="has_one_issuer"),
        CheckConstraint("key_id IS NULL OR customer_id IS NOT NULL", name="buyer_has_customer"),
        Index(None, "user_id"),
        Index(None, "customer_id"),
        Index(None, "expires_at"),
    )

    # The SHA-256 hash of the token. The token itself is never stored.
    digest: Mapped[bytes] = mapped_column(primary_key=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    key_id: Mapped[int | None] = mapped_column(ForeignKey("api_keys.id"))
    customer_id: Mapped[int | None] = mapped_column(ForeignKey("customers.id"))
    expires_at: Mapped[datetime]
