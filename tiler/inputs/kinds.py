"""The kinds of value that a key of a plan file or kernel file holds, in JSON Schema's terms.

Each reader lists its keys with these, and `tiler check --schema` prints those lists for editors.
"""

from typing import Any, TypeAlias

Kind: TypeAlias = dict[str, Any]
DEFINITIONS: dict[str, Kind] = {}
"""The kinds that many keys share. The schema states each once."""


def one_of(*types: str, help: str = "", **more: object) -> Kind:
    """A value of one of those JSON types. `more` are further keywords of JSON Schema."""
    kind = {"type": list(types) if len(types) > 1 else types[0], **more}
    return {**kind, "description": help} if help else kind


def refer_to(name: str) -> Kind:
    return {"$ref": f"#/definitions/{name}"}


def _define(name: str, *types: str, **more: Any) -> Kind:
    DEFINITIONS[name] = one_of(*types, **more)
    return refer_to(name)


TEXT, INTEGER, BOOLEAN = one_of("string"), one_of("integer"), one_of("boolean")
EXPRESSION = _define("expression", "integer", "string", "boolean")
EXPRESSIONS = _define("expressions", "integer", "string", "array", items=EXPRESSION)
WORD = _define("word", "string", "integer")
WORDS = _define("words", "string", "integer", "array", items=WORD)
WHEN = _define("when", "integer", "string", "boolean", help="It applies only where this holds.")
DTYPE = _define(
    "dtype",
    "string",
    help="A dtype, or a parameter that holds one.",
    examples=["fp16", "bf16", "fp32", "int8", "int32"],
)
RANGE_KEYS, RANGE_NEEDS = {"min": WORD, "max": WORD, "step": WORD}, ("min", "max")
VALUES = _define(
    "values",
    *("integer", "string", "boolean", "array", "object"),
    help="A value, a list, or {min, max, step} with both ends included.",
    minItems=1,
    properties=RANGE_KEYS,
    required=RANGE_NEEDS,
    additionalProperties=False,
)
NAMED_VALUES = _define("settings", "object", additionalProperties=VALUES)
SHAPES = _define(
    "shapes",
    "array",
    items=NAMED_VALUES,
    help="Values that go together, one mapping for each shape.",
)
