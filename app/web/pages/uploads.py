"""The routes that every upload form shares: storing the file, its preview, and applying it.

A preview's options are in its URL, and its apply form repeats them. Two tabs with different options
therefore each apply what they show.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode
from uuid import UUID

from flask import render_template, request

from app.core import limits
from app.core.errors import ApiError, ErrorCode
from app.core.fields import parse_model
from app.core.messages import Message, _, join_messages
from app.spreadsheets.previews import ImportPreview
from app.spreadsheets.schemas import ImportOptions, ImportReport
from app.spreadsheets.sheets import UnreadableFileError
from app.spreadsheets.uploads import (
    Upload,
    discard_upload,
    read_upload,
    store_upload,
)
from app.web.context import RequestContext
from app.web.pages import preview_labels
from app.web.pages.forms import parse_form
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.parsing import read_uploaded_file

_COLUMN_INPUT_PREFIX = "column."
_COLUMN_CHOICE_PATTERN = re.compile(r"none|[1-9][0-9]{0,4}")


def _render_console_page(context: RequestContext, template_name: str, **variables: object) -> str:
    return render_template(template_name, **variables)


@dataclass(frozen=True)
class UploadFlow:
    """Both callbacks take a RequestContext, an Upload, the options and the rule's variables."""

    template_name: str
    # The page that has the upload form. It is formatted with the rule's variables.
    form_path: str
    max_bytes: int
    build_preview: Callable[..., ImportPreview]
    # It must pass the upload's id to the import.
    apply_upload: Callable[..., FormResult]
    options_model: type[ImportOptions] = ImportOptions
    render_page: Callable[..., str] = _render_console_page


def register_upload_routes(blueprint: PageBlueprint, rule: str, flow: UploadFlow) -> None:
    """Register the upload form at `rule`, and the preview and its forms below it."""
    upload_rule = f"{rule}/<uuid:upload_id>"

    @blueprint.register_form(rule, is_atomic=False)
    def receive_upload(context: RequestContext, **arguments: object) -> FormResult:
        options = parse_form(flow.options_model)
        data = read_uploaded_file()
        if len(data) > flow.max_bytes:
            megabytes = flow.max_bytes // 2**20
            raise UnreadableFileError(_("the file is over {megabytes} MB", megabytes=megabytes))
        file_name = next((file.filename for file in request.files.values()), None) or ""
        owner = context.principal.name
        upload_id = store_upload(context.connection, owner, request.path, file_name, data)
        query = urlencode(_serialize_options(options))
        return FormResult(url=f"{request.path}/{upload_id}?{query}".rstrip("?"))

    @blueprint.register_page(upload_rule)
    def show_preview(context: RequestContext, upload_id: UUID, **arguments: object) -> str:
        upload = _read_own_upload(context, upload_id)
        choices = _parse_column_choices()
        options = _parse_preview_options(flow.options_model, choices)
        return flow.render_page(
            context,
            flow.template_name,
            file_name=upload.file_name,
            preview=flow.build_preview(context, upload, options, **arguments),
            options=options,
            previewed_values=_serialize_options(options),
            column_choices=choices,
            labels=preview_labels,
            limits=limits,
        )

    @blueprint.register_form(upload_rule, is_atomic=False)
    def apply_upload(context: RequestContext, upload_id: UUID, **arguments: object) -> FormResult:
        options = parse_form(flow.options_model, dry_run=False)
        try:
            upload = _read_own_upload(context, upload_id)
            result = flow.apply_upload(context, upload, options, **arguments)
        except ApiError as error:
            if error.code != ErrorCode.NOT_FOUND:
                raise
            result = FormResult(error.detail, is_error=True)
        result.url = result.url or flow.form_path.format_map(arguments)
        return result

    @blueprint.register_form(f"{upload_rule}/discard")
    def cancel_upload(context: RequestContext, upload_id: UUID, **arguments: object) -> FormResult:
        discard_upload(context.connection, context.principal.name, upload_id)
        return FormResult(_("The upload is discarded."), flow.form_path.format_map(arguments))


def describe_import(report: ImportReport) -> Message:
    """Summarize `report` by its counts, which fit in the session cookie. The preview had more."""
    sentences = [_("The file is imported. Rows imported: {count:,}.", count=report.rows)]
    if report.skipped:
        sentences.append(_("Rows skipped: {count:,}.", count=report.skipped))
    if count := len(report.rejected):
        sentences.append(_("Rows with problems were left out. Problems: {count:,}.", count=count))
    return join_messages(" ", sentences)


def _read_own_upload(context: RequestContext, upload_id: UUID) -> Upload:
    destination = request.path.rpartition("/")[0]
    return read_upload(context.connection, context.principal.name, destination, upload_id)


def _parse_column_choices() -> dict[str, str]:
    """Return the chosen column number, or "none", by field. Another kind's choices are dropped."""
    if request.args.get("kind") != request.args.get("previous_kind"):
        return {}
    return {
        name.removeprefix(_COLUMN_INPUT_PREFIX): value
        for name, value in request.args.items()
        if name.startswith(_COLUMN_INPUT_PREFIX) and _COLUMN_CHOICE_PATTERN.fullmatch(value)
    }


def _parse_preview_options(model: type[ImportOptions], choices: Mapping[str, str]) -> ImportOptions:
    values = {name: request.args[name] for name in model.model_fields if request.args.get(name)}
    if choices:
        values["columns"] = ",".join(
            f"{name}=" if choice == "none" else f"{name}=#{choice}"
            for name, choice in choices.items()
        )
    return parse_model(model, values)


def _serialize_options(options: ImportOptions) -> dict[str, object]:
    return options.model_dump(mode="json", exclude_defaults=True, exclude={"dry_run"})
