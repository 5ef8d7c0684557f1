"""Parsing a page as a browser would: its links, its visible text and what its forms submit."""

from dataclasses import dataclass, field
from html.parser import HTMLParser


@dataclass
class HtmlForm:
    attributes: dict
    # The name and the value of each input that is submitted, in order.
    fields: list = field(default_factory=list)
    # The attributes of each input that the user can see.
    inputs: list = field(default_factory=list)
    # The attributes of each submit button.
    buttons: list = field(default_factory=list)
    is_in_closed_details: bool = False

    @property
    def action(self):
        return self.attributes.get("action", "")

    @property
    def values(self):
        return dict(self.fields)

    def build_submission(self, **edits):
        """Return the fields with `edits` applied. A list is several values, and may be empty."""
        fields = [(name, value) for name, value in self.fields if name not in edits]
        for name, edit in edits.items():
            fields += [(name, value) for value in (edit if isinstance(edit, list) else [edit])]
        return fields


class HtmlPage(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.forms, self.links, self.texts = [], [], []
        self._form = self._open_control = None
        self._details_states, self._controls, self._code_depth = [], [], 0
        self.feed(text)
        forms_by_id = {form.attributes.get("id"): form for form in self.forms}
        for form, tag, attributes in self._controls:
            if owner := forms_by_id.get(attributes["form"]) if "form" in attributes else form:
                _add_control(owner, tag, attributes)

    def find_form(self, action, /, **values):
        """Return the first POST form for `action` that submits `values`."""
        return next(
            form
            for form in self.forms
            if (form.attributes.get("method"), form.action) == ("post", action)
            and all(
                name in form.values and value == form.values[name] for name, value in values.items()
            )
        )

    def handle_starttag(self, tag, attribute_pairs):
        attributes = {name: value or "" for name, value in attribute_pairs}
        self.texts += [
            attributes[name] for name in ("aria-label", "placeholder") if name in attributes
        ]
        match tag:
            case "a" if "href" in attributes:
                self.links.append(attributes["href"])
            case "code" | "pre":
                self._code_depth += 1
            case "details":
                self._details_states.append("open" in attributes)
            case "form":
                self._form = HtmlForm(
                    attributes, is_in_closed_details=not all(self._details_states)
                )
                self.forms.append(self._form)
            case "input" | "button" | "select" | "textarea":
                self._controls.append((self._form, tag, attributes))
                self._open_control = attributes if tag == "textarea" else None
            case "option" if self._controls and self._controls[-1][1] == "select":
                select = self._controls[-1][2]
                if "value" not in select or "selected" in attributes:
                    select["value"] = attributes.get("value", "")

    def handle_endtag(self, tag):
        match tag:
            case "code" | "pre":
                self._code_depth -= 1
            case "details":
                self._details_states.pop()
            case "form":
                self._form = None
            case "textarea":
                self._open_control = None

    def handle_data(self, data):
        if self._open_control is not None:
            self._open_control["value"] = data
        elif not self._code_depth:
            self.texts.append(data)


def _add_control(form, tag, attributes):
    input_type = attributes.get("type", "submit" if tag == "button" else "text")
    if "disabled" in attributes or input_type == "button":
        return
    if input_type == "submit":
        form.buttons.append(attributes)
        return
    if input_type != "hidden":
        form.inputs.append(attributes)
    is_checkable = input_type in ("checkbox", "radio")
    if (
        "name" in attributes
        and input_type != "file"
        and (not is_checkable or "checked" in attributes)
    ):
        form.fields.append(
            (attributes["name"], attributes.get("value", "on" if is_checkable else ""))
        )
