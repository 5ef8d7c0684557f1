"""Inviting users and changing their roles. An invitation never changes an existing user."""

from app.accounts import users
from app.accounts.principals import Role
from app.accounts.schemas import InvitationRequest, RoleRequest, UserView
from app.core.db.connection import Connection
from app.core.db.identifiers import IdentifierKind, resolve_identifier
from app.core.errors import FieldError, InvalidRequestError, build_unknown_reference_error
from app.core.messages import Message, _, pgettext
from app.core.versions import UNCONDITIONAL, Precondition
from app.events.log import record_event
from app.events.payloads.administration import UserInvited, UserRoleChanged


def invite_user(connection: Connection, request: InvitationRequest) -> str:
    """Create the user in `request` unless they exist, and return a link that sets their password.

    Raise an InvalidRequestError if `request` names another role or customer than the user has.
    """
    request.customer = _resolve_ref(connection, request.customer)
    if not users.find_user(connection, request.email):
        role = Role(request.role or (Role.BUYER if request.customer else Role.STAFF))
        customer_id = _resolve_customer_id(connection, role, request.customer)
        connection.execute(t"""
            INSERT INTO users (email, role, customer_id)
            VALUES (lower({request.email}), {role}, {customer_id}) ON CONFLICT (email) DO NOTHING
        """)
    # A concurrent invitation may have inserted the user, so a new user is checked too.
    user = users.read_user(connection, users.get_user_id(connection, request.email))
    if request.role and request.role != user.role:
        raise _build_existing_user_error("role", user)
    if request.customer and request.customer != user.customer:
        raise _build_existing_user_error("customer", user)
    return issue_password_link(connection, user.id)


def issue_password_link(connection: Connection, user_id: int) -> str:
    """Return a link that sets the password of the existing user `user_id`."""
    user = users.get_user(connection, user_id)
    record_event(connection, UserInvited(user_id=user.id, role=user.role))
    return users.build_password_link(user)


def change_user_role(
    connection: Connection,
    user_id: int,
    request: RoleRequest,
    actor: str,
    precondition: Precondition = UNCONDITIONAL,
) -> str:
    """Set the role and the customer of `user_id`, end their sessions, and describe the result.

    If the user already has that role and customer, their sessions continue.
    """
    connection.execute(t"SELECT FROM users WHERE id = {user_id} FOR NO KEY UPDATE")
    user = users.read_user(connection, user_id)
    precondition.check_version(user.role_version)
    request.customer = _resolve_ref(connection, request.customer)
    customer_id = _resolve_customer_id(connection, Role(request.role), request.customer)
    description = _describe_role(request.role, request.customer)
    if (user.role, user.customer) == (request.role, request.customer):
        return _("Nothing changed: {email} is already {role}.", email=user.email, role=description)
    connection.execute(t"""
        UPDATE users SET role = {request.role}, customer_id = {customer_id} WHERE id = {user_id}
    """)
    users.delete_user_sessions(connection, user_id)
    event = UserRoleChanged(
        user_id=user_id,
        role=request.role,
        customer=request.customer,
        previous_role=user.role,
        previous_customer=user.customer,
        by=actor,
    )
    record_event(connection, event)
    return _("{email} is now {role}, and must sign in again.", email=user.email, role=description)


def _resolve_ref(connection: Connection, ref: str | None) -> str | None:
    return ref and resolve_identifier(connection, IdentifierKind.CUSTOMER, ref)


def _resolve_customer_id(connection: Connection, role: Role, ref: str | None) -> int | None:
    """Return the id of the customer `ref`, after checking that it is valid for `role`."""
    statement = t"SELECT id FROM customers WHERE ref = {ref}"
    customer_id = connection.fetch_optional_scalar(int, statement)
    if ref and not customer_id:
        raise InvalidRequestError(build_unknown_reference_error(("customer",), "customer", ref))
    if (role == Role.BUYER) != bool(customer_id):
        message = _("the role buyer requires a customer, and every other role takes none")
        raise InvalidRequestError(FieldError(("customer",), "role_mismatch", message))
    return customer_id


def _build_existing_user_error(field_name: str, user: UserView) -> InvalidRequestError:
    role = _describe_role(user.role, user.customer)
    message = _(
        "{email} is already {role}, and an invitation does not change that. Use Change role "
        "in the console, or `earmark users set-role`.",
        email=user.email,
        role=role,
    )
    return InvalidRequestError(FieldError((field_name,), "user_exists", message))


def _describe_role(role: str, customer_ref: str | None) -> Message:
    if role == Role.BUYER:
        return _("a buyer for {ref}", ref=customer_ref)
    return _("a picker") if role == Role.PICKER else pgettext("is already", "staff")
