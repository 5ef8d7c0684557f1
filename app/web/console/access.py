"""Users and API keys."""

from flask import render_template

from app.accounts import api_keys, user_roles, users
from app.accounts.principals import STAFF_ROLES, Role
from app.accounts.schemas import ApiKeyRequest, RoleRequest, UserRequest
from app.core.errors import ApiError, ErrorCode
from app.core.fields import Email, Id
from app.core.messages import _
from app.core.pagination import PageQuery
from app.web.context import RequestContext
from app.web.pages.form_versions import get_form_precondition
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint, build_secret_result

blueprint = PageBlueprint("console_access", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/users")
def show_users(context: RequestContext) -> str:
    page = users.list_users(parse_query(PageQuery[Email], limit=50))
    return render_template("console/users.html", users=page, UserRequest=UserRequest)


@blueprint.register_form("/users")
def invite_user(context: RequestContext) -> FormResult:
    link = user_roles.invite_user(context.connection, parse_form(UserRequest))
    return _build_link_result(context, link)


@blueprint.register_form("/users/<id:user_id>/password-link")
def issue_password_link(context: RequestContext, user_id: int) -> FormResult:
    return _build_link_result(context, user_roles.issue_password_link(context.connection, user_id))


@blueprint.register_page("/users/<id:user_id>/role")
def show_role_form(context: RequestContext, user_id: int) -> str:
    user = users.read_user(context.connection, user_id)
    return render_template("console/user_role.html", user=user, RoleRequest=RoleRequest)


@blueprint.register_form("/users/<id:user_id>/role")
def change_user_role(context: RequestContext, user_id: int) -> FormResult:
    actor = context.principal.name
    if users.get_user(context.connection, user_id).email == actor:
        # Otherwise the last staff user could remove their own access to the console.
        raise ApiError(ErrorCode.FORBIDDEN, _("You cannot change your own role."))
    form = parse_form(RoleRequest)
    message = user_roles.change_user_role(
        context.connection, user_id, form, actor, get_form_precondition()
    )
    return FormResult(message, "/ops/users")


@blueprint.register_form("/users/<id:user_id>/remove")
def remove_user(context: RequestContext, user_id: int) -> FormResult:
    users.remove_user(context.connection, user_id)
    return FormResult(_("The user is removed."))


@blueprint.register_page("/keys")
def show_api_keys(context: RequestContext) -> str:
    page = api_keys.list_api_keys(context.principal, parse_query(PageQuery[Id], limit=50))
    return render_template("console/api_keys.html", api_keys=page, ApiKeyRequest=ApiKeyRequest)


@blueprint.register_form("/keys")
def issue_api_key(context: RequestContext) -> FormResult:
    form = parse_form(ApiKeyRequest)
    api_key = api_keys.issue_api_key(context.connection, Role(form.role), form.name)
    return build_secret_result(context, _("The key, shown this once:"), api_key.key)


@blueprint.register_form("/keys/<id:key_id>/revoke")
def revoke_api_key(context: RequestContext, key_id: int) -> FormResult:
    api_keys.revoke_api_key(context.connection, context.principal, key_id)
    return FormResult(_("The key is revoked."))


def _build_link_result(context: RequestContext, link: str) -> FormResult:
    description = _("Pass this link on. It sets their password, once, within three days:")
    return build_secret_result(context, description, link)
