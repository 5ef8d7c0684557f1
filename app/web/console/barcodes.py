"""The lookup behind the barcode field of console/barcode.html."""

from flask import Response, jsonify, request

from app.accounts.principals import CONSOLE_ROLES
from app.catalog.barcodes import read_barcode
from app.catalog.schemas import BarcodeQuery
from app.core.errors import InvalidRequestError
from app.core.fields import parse_model
from app.core.messages import _
from app.core.translation import translate_message
from app.web.context import RequestContext
from app.web.pages.handlers import PageBlueprint
from app.web.responses import get_http_status

blueprint = PageBlueprint("console_barcodes", __name__, CONSOLE_ROLES, "/ops")


@blueprint.register_page("/barcode")
def show_barcode(context: RequestContext) -> Response:
    try:
        query = parse_model(BarcodeQuery, {"text": request.args.get("text", "")})
        return jsonify(read_barcode(context.connection, query.text).model_dump(mode="json"))
    except InvalidRequestError as error:
        detail = _("Barcode: {reason}", reason=error.field_errors[0].message)
        response = jsonify(detail=translate_message(detail))
        response.status_code = get_http_status(error.code)
        return response
