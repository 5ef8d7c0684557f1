"""The requests and responses for access tokens and for the caller's identity."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel, Field

from app.accounts.principals import Role
from app.core.fields import RequestModel


class BuyerTokenRequest(RequestModel):
    ttl_seconds: int = Field(
        3600, ge=1, le=86400, strict=True, description="The lifetime of the token, at most a day."
    )


class NewAccessToken(BaseModel):
    token: str = Field(description="Send it as `Authorization: Bearer TOKEN`. It is shown once.")
    expires_at: datetime = Field(description="When the token expires. Use does not extend it.")


class TokenRevocation(BaseModel):
    revoked: int = Field(description="The number of tokens that were revoked.")


class CallerView(BaseModel):
    role: Role = Field(description="The role of the request's credential.")
    name: str = Field(description="The name that events record as the actor.")
    email: str | None = Field(description="The user's address, if the token is a session's.")
    customer: str | None = Field(description="The ref of a buyer's customer.")
    customer_name: str | None = Field(description="The name of a buyer's customer.")
    cart_id: UUID | None = Field(description="The cart of a guest's token.")
    expires_at: datetime | None = Field(description="When a session or a buyer token expires.")
    currency: str = Field(description="The ISO 4217 code of all prices.")
