"""Reading and setting the values of the inputs in a form's HTML.

The HTML comes from this application's templates, which quote and escape every attribute value.
"""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass

from markupsafe import Markup

_CONTROL_PATTERN = re.compile(r"<input\b([^>]*)>|<(textarea|select)\b([^>]*)>(.*?)</\2>", re.DOTALL)
_OPTION_PATTERN = re.compile(r"<option\b([^>]*)>([^<]*)")
_ATTRIBUTE_PATTERN = re.compile(r'([\w-]+)(?:="([^"]*)")?')


@dataclass
class Control:
    """An input, a textarea or a select."""

    tag: str
    attributes: dict[str, str]
    # The HTML between the tags of a textarea or a select.
    content: str = ""

    @property
    def name(self) -> str:
        return self.attributes["name"]

    @property
    def input_type(self) -> str:
        return self.attributes.get("type", self.tag)

    @property
    def is_checkable(self) -> bool:
        return self.input_type in ("checkbox", "radio")

    def list_submitted_values(self) -> list[str]:
        """Return what a browser submits if the user does not edit the control."""
        if self.is_checkable:
            return [self.attributes.get("value", "on")] if "checked" in self.attributes else []
        if self.tag == "select":
            options = list(map(_parse_option, _OPTION_PATTERN.finditer(self.content)))
            selected_options = [option for option in options if "selected" in option]
            return [option["value"] for option in (selected_options or options)[:1]]
        if self.tag == "textarea":
            return [html.unescape(self.content).removeprefix("\n")]
        return [self.attributes.get("value", "")]

    def set_value(self, value: str) -> None:
        """Set the text, or select the option, of a control that is not checkable."""

        def render_option(match: re.Match[str]) -> str:
            option = _parse_option(match)
            _set_flag(option, "selected", option["value"] == value)
            return f"<option{_render_attributes(option)}>{match[2]}"

        if self.tag == "select":
            self.content = _OPTION_PATTERN.sub(render_option, self.content)
        elif self.tag == "textarea":
            self.content = html.escape(value)
        else:
            self.attributes["value"] = value

    def check_if_among(self, values: list[str]) -> None:
        _set_flag(self.attributes, "checked", self.attributes.get("value", "on") in values)

    def render_html(self) -> str:
        start_tag = f"<{self.tag}{_render_attributes(self.attributes)}>"
        return start_tag if self.tag == "input" else f"{start_tag}{self.content}</{self.tag}>"


def list_controls(form_html: str) -> list[Control]:
    return list(filter(None, map(_parse_control, _CONTROL_PATTERN.finditer(form_html))))


def replace_controls(form_html: str, render_control: Callable[[Control], str | None]) -> Markup:
    """Replace each control with the result of `render_control`, unless that is None."""

    def replace_match(match: re.Match[str]) -> str:
        control = _parse_control(match)
        return (control and render_control(control)) or match[0]

    return Markup(_CONTROL_PATTERN.sub(replace_match, str(form_html)))


def _parse_control(match: re.Match[str]) -> Control | None:
    """Return None for a control that the enclosing form does not submit."""
    attributes = _parse_attributes(match[1] or match[3] or "")
    if "name" not in attributes or "form" in attributes or "disabled" in attributes:
        return None
    return Control(match[2] or "input", attributes, match[4] or "")


def _parse_option(match: re.Match[str]) -> dict[str, str]:
    return {"value": html.unescape(match[2]).strip()} | _parse_attributes(match[1])


def _parse_attributes(text: str) -> dict[str, str]:
    return {name: html.unescape(value) for name, value in _ATTRIBUTE_PATTERN.findall(text)}


def _render_attributes(attributes: dict[str, str]) -> str:
    return "".join(
        f' {name}="{html.escape(value)}"' if value or name == "value" else f" {name}"
        for name, value in attributes.items()
    )


def _set_flag(attributes: dict[str, str], name: str, is_set: bool) -> None:
    attributes.pop(name, None)
    if is_set:
        attributes[name] = ""
