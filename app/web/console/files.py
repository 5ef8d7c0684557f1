"""Imports and exports."""

from flask import Response, render_template

from app.accounts.principals import STAFF_ROLES
from app.core import limits
from app.spreadsheets.child_process import ImportJob, run_import_job
from app.spreadsheets.previews import ImportPreview, PreviewJob
from app.spreadsheets.schemas import ExportKind, KindImportOptions
from app.spreadsheets.uploads import Upload
from app.web.context import RequestContext
from app.web.downloads import EXPORT_KIND_RULE, DownloadQuery, build_export_response
from app.web.pages.forms import parse_query
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.pages.uploads import UploadFlow, describe_import, register_upload_routes

blueprint = PageBlueprint("console_files", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/files")
def show_files(context: RequestContext) -> str:
    return render_template("console/files.html")


def preview_upload(
    context: RequestContext, upload: Upload, options: KindImportOptions
) -> ImportPreview:
    job = PreviewJob(options.kind, context.principal.name, upload.data, options)
    return run_import_job(context.connection, job)


def apply_upload(context: RequestContext, upload: Upload, options: KindImportOptions) -> FormResult:
    job = ImportJob(options.kind, context.principal.name, upload.data, options, upload.id)
    return FormResult(describe_import(run_import_job(context.connection, job)))


register_upload_routes(
    blueprint,
    "/imports",
    UploadFlow(
        "console/import_preview.html",
        "/ops/files",
        limits.MAX_IMPORT_BYTES,
        preview_upload,
        apply_upload,
        KindImportOptions,
    ),
)


@blueprint.register_page(f"/exports/{EXPORT_KIND_RULE}")
def download_export(context: RequestContext, kind: ExportKind) -> Response:
    return build_export_response(context.principal, kind, None, parse_query(DownloadQuery).format)
