"""Endpoints for API sessions, buyer tokens and the caller's identity."""

from datetime import timedelta
from http import HTTPStatus

from app.accounts import access_tokens, customers, users
from app.accounts.principals import (
    ACCOUNT_ROLES,
    ALL_ROLES,
    AUTHENTICATED_ROLES,
    BACK_OFFICE_ROLES,
    Role,
)
from app.accounts.schemas import SignInRequest
from app.accounts.token_schemas import (
    BuyerTokenRequest,
    CallerView,
    NewAccessToken,
    TokenRevocation,
)
from app.core.errors import ApiError, ErrorCode
from app.core.messages import build_api_message
from app.core.settings import get_settings
from app.web.authentication import get_bearer_token
from app.web.context import RequestContext
from app.web.endpoints import ApiRouter
from app.web.rate_limits import enforce_sign_in_rate_limit, enforce_token_issue_rate_limit

router = ApiRouter("Sessions")


@router.add_endpoint(
    "POST /sessions",
    ALL_ROLES | {Role.PICKER},
    status=HTTPStatus.CREATED,
    is_atomic=False,
    issues_token=True,
)
def create_session(context: RequestContext, body: SignInRequest) -> NewAccessToken:
    """Sign in as a user, and get a bearer token for 12 hours.

    Send no `Authorization` header. Attempts count against the limits of the sign-in page.
    """
    enforce_sign_in_rate_limit(body.email)
    with users.open_sign_in_transaction(context.connection, body.email, body.password) as user:
        return access_tokens.issue_access_token(
            context.connection,
            access_tokens.API_SESSION_TTL,
            customer_id=user.customer_id,
            user_id=user.id,
        )


@router.add_endpoint("DELETE /sessions/current", ACCOUNT_ROLES | {Role.PICKER})
def delete_session(context: RequestContext) -> TokenRevocation:
    """Sign out: revoke the session token or the buyer token of this request."""
    if not context.principal.has_access_token:
        detail = build_api_message("An API key has no session. Revoke it with DELETE /keys/{id}.")
        raise ApiError(ErrorCode.NOT_FOUND, detail)
    count = access_tokens.revoke_access_token(context.connection, get_bearer_token())
    return TokenRevocation(revoked=count)


@router.add_endpoint(
    "POST /customers/<code:ref>/tokens",
    BACK_OFFICE_ROLES,
    status=HTTPStatus.CREATED,
    issues_token=True,
)
def create_buyer_token(
    context: RequestContext, ref: str, body: BuyerTokenRequest
) -> NewAccessToken:
    """Issue a short-lived buyer token, for a site with its own sign-in.

    This needs an API key. Revoking that key revokes its tokens.
    """
    context.principal.reject_access_token()
    customer_id = customers.get_customer_id(context.connection, context.principal, ref)
    enforce_token_issue_rate_limit(context.principal, customer_id)
    return access_tokens.issue_access_token(
        context.connection,
        timedelta(seconds=body.ttl_seconds),
        customer_id=customer_id,
        key_id=context.principal.key_id,
    )


@router.add_endpoint("DELETE /customers/<code:ref>/tokens", BACK_OFFICE_ROLES)
def revoke_customer_tokens(context: RequestContext, ref: str) -> TokenRevocation:
    """Revoke a customer's buyer tokens, and the API sessions of their users."""
    customers.get_customer_id(context.connection, context.principal, ref)
    return TokenRevocation(revoked=access_tokens.revoke_customer_tokens(context.connection, [ref]))


@router.add_endpoint("GET /me", AUTHENTICATED_ROLES | {Role.PICKER})
def get_caller(context: RequestContext) -> CallerView:
    """Read whose credential the request has."""
    principal = context.principal
    customer = None
    if principal.customer_id:
        customer = customers.read_customer(context.connection, principal.customer_id)
    return CallerView(
        role=principal.role,
        name=principal.name,
        email=principal.name if principal.user_id else None,
        customer=customer.ref if customer else None,
        customer_name=customer.name if customer else None,
        cart_id=principal.cart_id,
        expires_at=principal.token_expires_at,
        currency=get_settings().currency,
    )
