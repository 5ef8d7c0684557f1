"""Rendering an OpenAPI document as text that changes only if the API's contract changes.

Schema names, prose, examples and ordering are left out, and every `$ref` is resolved.
"""

import json
import re
from hashlib import sha256

IGNORED_KEYWORDS = {"title", "description", "summary", "example", "examples", "discriminator"}
MAX_INLINE_FIELD_COUNT = 2


def render_openapi(document):
    """Return the lines that describe `document`'s operations, and those for its object schemas."""
    renderer = SchemaRenderer(document)
    operation_lines = [
        f"openapi {document['openapi']}",
        f"securitySchemes {format_value(document['components']['securitySchemes'])}",
    ]
    for path, operations in sorted(document["paths"].items()):
        for method, operation in sorted(operations.items()):
            operation_lines.append(f"{method.upper()} {path} {operation['operationId']}")
            operation_lines += [f"  {line}" for line in render_operation(operation, renderer)]
    schema_lines = []
    for label, field_lines in sorted(renderer.objects.items()):
        schema_lines += [label, *(f"  {line}" for line in field_lines)]
    return operation_lines, schema_lines


def render_operation(operation, renderer):
    """Yield one line for `operation`'s access rules, and one for each parameter and body."""
    roles = re.search(r"Roles: ([\w, ]+)\.", operation["description"])[1].split(", ")
    security = sorted("+".join(sorted(schemes)) or "none" for schemes in operation["security"])
    yield (
        f"tags={','.join(sorted(operation['tags']))} security={'|'.join(security)} "
        f"roles={','.join(sorted(roles))}"
    )
    parameters = map(renderer.resolve_reference, operation.get("parameters", []))
    yield from sorted(
        f"{parameter['in']} "
        + renderer.render_field(parameter["name"], parameter["schema"], parameter.get("required"))
        for parameter in parameters
    )
    if body := operation.get("requestBody"):
        yield from render_content("body" if body.get("required") else "body?", body, renderer)
    for status, response in sorted(operation["responses"].items()):
        yield from render_content(status, response, renderer)
        if status != "default" and (headers := response.get("headers")):
            yield f"{status} headers: {', '.join(sorted(headers))}"


def render_content(prefix, message, renderer):
    """Yield `prefix` with each content type and schema of `message`, a request or a response."""
    if not (content := renderer.resolve_reference(message).get("content")):
        yield prefix
        return
    for content_type, media in sorted(content.items()):
        yield f"{prefix} {content_type}: {renderer.render_schema(media.get('schema', {}))}"


class SchemaRenderer:
    """Renders each schema of `document` as one line.

    An object with more than MAX_INLINE_FIELD_COUNT fields is rendered as a label, made of its first
    field names and a hash of its content. `objects` maps each label to the lines of its fields.
    """

    def __init__(self, document):
        self._document = document
        self.objects = {}

    def resolve_reference(self, node):
        """Return a copy of `node` in which `$ref`, or an `allOf` of one schema, is inlined."""
        node = dict(node)
        if reference := node.pop("$ref", None):
            target = self._document
            for segment in reference.split("/")[1:]:
                target = target[segment]
            return self.resolve_reference(target) | node
        if len(node.get("allOf", [])) == 1:
            return self.resolve_reference(node.pop("allOf")[0]) | node
        return node

    def render_field(self, name, schema, is_required):
        return f"{name}{'' if is_required else '?'}: {self.render_schema(schema)}"

    def render_schema(self, schema):
        """Return `schema`'s type, followed by each of its other keywords as `keyword=value`."""
        schema = self.resolve_reference(schema)
        if "const" in schema:
            schema["enum"] = [schema.pop("const")]
        parts = [self._extract_type(schema)]
        for keyword, value in sorted(schema.items()):
            if keyword == "enum":
                parts.append(f"enum={format_value(sorted(value, key=str))}")
            elif keyword == "additionalProperties" and isinstance(value, dict):
                parts.append(f"{keyword}=({self.render_schema(value)})")
            elif keyword not in IGNORED_KEYWORDS:
                parts.append(f"{keyword}={format_value(value)}")
        return " ".join(parts)

    def _extract_type(self, schema):
        """Remove the keywords that define the type from `schema`, and return them rendered."""
        for keyword, separator in (("anyOf", " | "), ("oneOf", " ^ "), ("allOf", " & ")):
            if keyword in schema:
                return f"({separator.join(sorted(map(self.render_schema, schema.pop(keyword))))})"
        type_name = schema.pop("type", "any")
        if "items" in schema:
            return f"[{self.render_schema(schema.pop('items'))}]"
        if "properties" in schema:
            return self._render_object(schema.pop("properties"), schema.pop("required", []))
        return str(type_name)

    def _render_object(self, properties, required_names):
        names = sorted(properties)
        lines = [
            self.render_field(name, properties[name], name in required_names) for name in names
        ]
        if len(names) <= MAX_INLINE_FIELD_COUNT:
            return f"{{{', '.join(lines)}}}"
        digest = sha256("\n".join(lines).encode()).hexdigest()[:6]
        label = f"<{','.join(names[:3])}#{digest}>"
        self.objects[label] = lines
        return label


def format_value(value):
    """Return `value` as compact JSON, in which 1.0 and 1 are the same number."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, sort_keys=True, separators=(",", ":"))
