"""The JSON schemas of pydantic models, in the form that client generators need."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, override

from pydantic import BaseModel
from pydantic.json_schema import (
    GenerateJsonSchema,
    JsonSchemaMode,
    JsonSchemaValue,
    models_json_schema,
)
from pydantic_core import core_schema

from app.web.openapi.descriptions import find_field_description

type Model = type[BaseModel]
type _Field = core_schema.ModelField | core_schema.DataclassField | core_schema.TypedDictField

_REFERENCE_PREFIX = "#/components/schemas/"
_DEFAULT_KEYWORD = "x-default"


class _SchemaGenerator(GenerateJsonSchema):
    @override
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Replace the keyword `default` by one that generators ignore.

        A generated client sends the default of a field that its caller omits, which in an update
        overwrites the stored value. openapi-typescript also makes such a field required.
        """
        json_schema = super().default_schema(schema)
        default = json_schema.pop("default", None)
        if self.mode == "validation" and default is not None and "const" not in json_schema:
            json_schema[_DEFAULT_KEYWORD] = default
        return json_schema

    @override
    def field_is_required(self, field: _Field, total: bool) -> bool:
        """Require each field that a response always has, even if the model has a default."""
        if self.mode == "serialization" and field["type"] == "model-field":
            return "serialization_exclude_if" not in field
        return super().field_is_required(field, total)

    @override
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    @override
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        json_schema = super().model_schema(schema)
        if self.mode == "serialization" and json_schema.get("additionalProperties") is False:
            del json_schema["additionalProperties"]  # a later release may add fields
        model: Model = schema["cls"]
        names_by_alias = {field.alias: name for name, field in model.model_fields.items()}
        for key, field_schema in json_schema.get("properties", {}).items():
            _describe_field(field_schema, model, names_by_alias.get(key, key))
        return json_schema

    @override
    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> JsonSchemaValue:
        json_schema = super().typed_dict_schema(schema)
        for name, field_schema in json_schema["properties"].items():
            _describe_field(field_schema, schema["cls"], name)
        return json_schema


class Schemas:
    """The schemas of the given models, among which None is skipped.

    Responses are described in serialization mode, which omits the fields that are never sent.
    """

    def __init__(
        self,
        *,
        query_models: Iterable[Model | None],
        body_models: Iterable[Model | None],
        response_models: Iterable[Model | None],
    ) -> None:
        queries, bodies = (list(filter(None, models)) for models in (query_models, body_models))
        inputs: list[tuple[Model, JsonSchemaMode]]
        inputs = [(model, "validation") for model in (*queries, *bodies)]
        inputs += [(model, "serialization") for model in response_models if model]
        references, root_schema = models_json_schema(
            list(dict.fromkeys(inputs)), ref_template="{model}", schema_generator=_SchemaGenerator
        )
        # A generator names a class by its schema's title, so each title must be unique. A model
        # that differs between the modes has two schemas, whose keys end in -Input and -Output.
        names = {
            key: schema.get("title", key) + ("Input" if key.endswith("-Input") else "")
            for key, schema in root_schema["$defs"].items()
        }
        assert len(set(names.values())) == len(names), "two API models have the same name"
        self._names = {key: names[reference["$ref"]] for key, reference in references.items()}
        self._definitions: dict[str, JsonSchemaValue] = {
            names[key]: _rename_references(schema, names) | {"title": names[key]}
            for key, schema in root_schema["$defs"].items()
        }
        # Query models become parameters, so nothing references them as components.
        query_names = {self._names[model, "validation"] for model in queries if model not in bodies}
        self.components = {
            name: schema for name, schema in self._definitions.items() if name not in query_names
        }

    def get_request_schema(self, model: Model) -> JsonSchemaValue:
        return self._definitions[self._names[model, "validation"]]

    def get_request_reference(self, model: Model) -> JsonSchemaValue:
        return build_reference(self._names[model, "validation"])

    def get_response_reference(self, model: Model) -> JsonSchemaValue:
        return build_reference(self._names[model, "serialization"])


def build_reference(component_name: str) -> JsonSchemaValue:
    return {"$ref": _REFERENCE_PREFIX + component_name}


def _describe_field(field_schema: JsonSchemaValue, owner: type, name: str) -> None:
    """Set the description of the field `name` of `owner`, and append its default."""
    if description := field_schema.get("description") or find_field_description(owner, name):
        if (default := field_schema.get(_DEFAULT_KEYWORD, "")) != "":
            description += f" The default is `{json.dumps(default)}`."
        field_schema["description"] = description


def _rename_references(node: Any, names: Mapping[str, str]) -> Any:
    """Return a copy of `node` that refers to components by `names`, which maps pydantic's keys."""
    match node:
        case {"propertyName": _, "mapping": dict(mapping)}:
            references = {tag: _REFERENCE_PREFIX + names[key] for tag, key in mapping.items()}
            return {**node, "mapping": references}
        case {"$ref": str(key)}:
            return {**node, **build_reference(names[key])}
        case dict():
            return {key: _rename_references(value, names) for key, value in node.items()}
        case list():
            return [_rename_references(item, names) for item in node]
    return node
