"""The declarative base of the schema, and shared column types."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated

from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import BigInteger, DateTime, Identity, MetaData, Numeric, Text, func, orm
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import DeclarativeBase, mapped_column

from app.core.fields import JsonObject


class Record(DeclarativeBase):
    """The base of the classes that declare tables."""

    registry = orm.registry(
        metadata=MetaData(
            naming_convention={
                "pk": "%(table_name)s_pkey",
                "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
                "uq": "%(table_name)s_%(column_0_N_name)s_key",
                "ix": "%(table_name)s_%(column_0_N_name)s_idx",
                "ck": "%(table_name)s_%(constraint_name)s",
            }
        ),
        type_annotation_map={
            int: BigInteger,
            str: Text,
            Decimal: Numeric,
            datetime: DateTime(timezone=True),
            JsonObject: JSONB,
            list[JsonObject]: JSONB,
            list[str]: ARRAY(Text),
        },
    )


IdentityColumn = Annotated[int, mapped_column(Identity(), primary_key=True)]
CreatedAtColumn = Annotated[datetime, mapped_column(server_default=func.clock_timestamp())]
IntegerDefaultZero = Annotated[int, mapped_column(server_default="0")]
# It rises with every edit that changes a value. app/core/versions.py describes its use.
VersionColumn = Annotated[int, mapped_column(server_default="1")]
DecimalDefaultZero = Annotated[Decimal, mapped_column(server_default="0")]
BooleanDefaultFalse = Annotated[bool, mapped_column(server_default="false")]
BooleanDefaultTrue = Annotated[bool, mapped_column(server_default="true")]

db = SQLAlchemy(model_class=Record)
