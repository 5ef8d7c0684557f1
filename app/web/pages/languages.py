"""The form with which a person chooses their language."""

from flask import Flask

from app.accounts.principals import Role
from app.accounts.users import set_user_language
from app.core.fields import RequestModel
from app.core.languages import Language
from app.web.context import RequestContext
from app.web.pages import page_language
from app.web.pages.forms import parse_form
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint("languages", __name__, set(Role))


class LanguageForm(RequestModel):
    language: Language


@blueprint.register_form("/language")
def choose_language(context: RequestContext) -> FormResult:
    language = parse_form(LanguageForm).language
    if context.principal.role != Role.VISITOR:
        set_user_language(context.connection, context.principal.name, language)
    return FormResult(remember={"language": language})


def init_app(app: Flask) -> None:
    app.register_blueprint(blueprint)
    page_language.init_app(app)
