"""Signing in and out, and setting a password."""

from uuid import UUID

from flask import render_template, request, session

from app.accounts import users
from app.accounts.principals import ALL_ROLES, Role
from app.accounts.schemas import NewPasswordRequest, PasswordLinkRequest, SignInRequest
from app.carts.guest_transfer import transfer_guest_cart
from app.core.messages import _
from app.core.settings import get_settings
from app.notifications.outbox import enqueue_password_email
from app.web.context import RequestContext
from app.web.pages.cart_messages import describe_transferred_cart
from app.web.pages.forms import parse_form
from app.web.pages.handlers import PICKER_HOME_PATH, FormResult, PageBlueprint, build_local_url
from app.web.rate_limits import enforce_sign_in_rate_limit

blueprint = PageBlueprint("login", __name__, ALL_ROLES | {Role.PICKER}, allows_ended_session=True)
BLUEPRINTS = [blueprint]


@blueprint.register_page("/sign-in")
def show_sign_in_form(context: RequestContext) -> str:
    return render_template(
        "sign_in.html", SignInRequest=SignInRequest, PasswordLinkRequest=PasswordLinkRequest
    )


@blueprint.register_form("/sign-in", is_atomic=False)
def sign_in_user(context: RequestContext) -> FormResult:
    credentials = parse_form(SignInRequest)
    enforce_sign_in_rate_limit(credentials.email)
    with users.open_sign_in_transaction(
        context.connection, credentials.email, credentials.password
    ) as user:
        next_url = build_local_url(request.form.get("next", ""), _get_home_path(user))
        return start_session(context, user.id, next_url)


@blueprint.register_form("/sign-out")
def sign_out_user(context: RequestContext) -> FormResult:
    users.delete_session(context.connection, session.get("user", ""))
    return FormResult(_("You are signed out."), "/", {"user": None, "cart": None})


@blueprint.register_form("/password")
def send_password_link(context: RequestContext) -> FormResult:
    email = parse_form(PasswordLinkRequest).email
    enforce_sign_in_rate_limit(email)
    if get_settings().smtp_url and (user := users.find_user(context.connection, email)):
        enqueue_password_email(context.connection, user.email, users.build_password_link(user))
    return FormResult(_("If that address has an account, a link is on its way."))


@blueprint.register_page("/password/<token>")
def show_password_form(context: RequestContext, token: str) -> str:
    user = users.authenticate_password_link(context.connection, token)
    return render_template("password.html", email=user.email, NewPasswordRequest=NewPasswordRequest)


@blueprint.register_form("/password/<token>")
def set_password(context: RequestContext, token: str) -> FormResult:
    user = users.authenticate_password_link(context.connection, token)
    users.set_password(context.connection, user.id, parse_form(NewPasswordRequest).password)
    return start_session(context, user.id, _get_home_path(user))


def start_session(context: RequestContext, user_id: int, url: str, message: str = "") -> FormResult:
    """Create a session for `user_id`, and return a result that stores it and redirects to `url`.

    A guest's cart is moved to a buyer's own. Staff shop as guests, so they keep it.
    """
    token = users.create_session(context.connection, user_id)
    principal = users.authenticate_session(context.connection, token)
    if not (principal and principal.customer_id and "cart" in session):
        return FormResult(message, url, {"user": token})
    differences = transfer_guest_cart(context.connection, principal, UUID(session["cart"]))
    if differences is not None:
        message = describe_transferred_cart(differences)
        url = "/cart" if url == "/" else url
    return FormResult(message, url, {"user": token, "cart": None})


def _get_home_path(user: users.User) -> str:
    return {Role.STAFF: "/ops", Role.PICKER: PICKER_HOME_PATH}.get(user.role, "/")
