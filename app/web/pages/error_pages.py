"""The page that a browser gets for an error. It shows no status code, and no text of the API's."""

from http import HTTPStatus

from flask import render_template, request

from app.core.errors import ApiError
from app.core.messages import ApiMessage, _
from app.web.pages.form_errors import format_form_error

_TITLE_BY_STATUS = {
    HTTPStatus.FORBIDDEN: _("Not for this account"),
    HTTPStatus.NOT_FOUND: _("Page not found"),
    HTTPStatus.METHOD_NOT_ALLOWED: _("Page not found"),
    HTTPStatus.SERVICE_UNAVAILABLE: _("Please try again shortly"),
}
_NO_PAGE_MESSAGE = _("There is no page at this address. The link may be mistyped or out of date.")
# For an error that has no message for people.
_DETAIL_BY_STATUS = {
    HTTPStatus.FORBIDDEN: _("Your account cannot open this page. Sign in with another one."),
    HTTPStatus.NOT_FOUND: _NO_PAGE_MESSAGE,
    HTTPStatus.METHOD_NOT_ALLOWED: _NO_PAGE_MESSAGE,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: _(
        "That is too large, so nothing was saved. Send a smaller file or fewer lines."
    ),
    HTTPStatus.INTERNAL_SERVER_ERROR: _(
        "Something went wrong on our side. The error has been logged."
    ),
    HTTPStatus.SERVICE_UNAVAILABLE: _("The service is busy or unavailable. Try again in a moment."),
}


def render_error_page(error: Exception, status_code: int) -> str:
    status = HTTPStatus(status_code)
    detail: str = _DETAIL_BY_STATUS.get(status, _("The request could not be understood."))
    if isinstance(error, ApiError) and not isinstance(error.detail, ApiMessage):
        detail = format_form_error(error)
    is_from_own_page = (request.referrer or "").startswith(request.host_url)
    return render_template(
        "error.html",
        title=_TITLE_BY_STATUS.get(status, _("That did not work")),
        detail=detail,
        back_url=request.referrer if is_from_own_page else None,
    )
