"""The keys of a kernel file, for both the reader and the JSON Schema. steps.py has the steps'."""

from tiler.inputs.kinds import (
    BOOLEAN,
    DTYPE,
    EXPRESSION,
    EXPRESSIONS,
    NAMED_VALUES,
    SHAPES,
    TEXT,
    WHEN,
    WORD,
    WORDS,
    Kind,
    one_of,
    refer_to,
)
from tiler.ir.chip import BLOCK_BYTES

_MEMORIES = ["ub", "l1", "l0a", "l0b", "l0c", "bias", "fb"]
_FIELD_TYPES = ["uint32_t", "uint64_t", "int64_t", "uint16_t", "bool", "float", "TCubeTiling"]

ITEM_KEYS: dict[str, dict[str, Kind]] = {
    "buffers": {
        "name": WORD,
        "memory": {"enum": _MEMORIES},
        "dtype": DTYPE,
        "shape": EXPRESSIONS,
        "count": EXPRESSION,
        "when": WHEN,
        "position": one_of(
            "string",
            help="The TPosition of the queue that owns it.",
            examples=["VECIN", "VECOUT", "A1", "B1"],
        ),
        "phase": WORDS,
        "offset": EXPRESSION,
        "align": one_of(
            "integer", multipleOf=BLOCK_BYTES, help="Bytes that each slot rounds up to."
        ),
        "pad_rows": one_of("boolean", help="Each row rounds up to 32 B."),
        "granules": one_of(
            "array", items={"enum": list("mnk")}, help="The last axes, as the cube sees them."
        ),
    },
    "tensors": {"name": WORD, "dtype": DTYPE, "shape": EXPRESSIONS},
    "copies": {
        "buffer": WORD,
        "elements": EXPRESSION,
        "rows": EXPRESSION,
        "padded": one_of("boolean", help="DataCopyPad rather than DataCopy."),
        "offset": EXPRESSION,
        "pitch": EXPRESSION,
        "tensor": WORD,
        "tensor_offset": EXPRESSION,
        "tensor_pitch": EXPRESSION,
        "when": WHEN,
    },
    "accesses": {
        "buffer": WORD,
        "elements": EXPRESSION,
        "offset": EXPRESSION,
        "align": one_of("integer", minimum=1, help="Bytes that its start must be a multiple of."),
        "when": WHEN,
    },
    "instructions": {
        "repeats": EXPRESSION,
        "mmad": one_of("array", minItems=3, maxItems=3, help="[m, n, k]"),
        "when": WHEN,
    },
    "splits": {"total": EXPRESSION, "cores": EXPRESSION, "share": EXPRESSION, "when": WHEN},
    "require": {"that": EXPRESSION, "message": TEXT, "when": WHEN},
    "fields": {
        "type": one_of("string", examples=_FIELD_TYPES),
        "value": one_of(
            "number",
            "string",
            "boolean",
            "array",
            help="An expression, or a list of them for an array.",
        ),
        "help": TEXT,
        "fields": one_of("object", help="The members of a nested struct."),
        "dtype": DTYPE,
        "trans_a": BOOLEAN,
        "trans_b": BOOLEAN,
    },
}
"""For each part that is a list of items, the keys of an item."""
ITEM_NEEDS = {
    "buffers": ("name", "dtype", "shape"),
    "tensors": ("name", "dtype", "shape"),
    "copies": ("buffer", "elements"),
    "accesses": ("buffer", "elements"),
    "instructions": (),
    "splits": ("total", "cores", "share"),
    "require": ("that",),
    "fields": ("type",),
}
_LISTS = ("buffers", "tensors", "copies", "accesses", "instructions", "splits")

DESCRIPTION_KEYS = {
    "free": NAMED_VALUES,
    "let": one_of("object", additionalProperties=EXPRESSION, help="Derived values, in order."),
    "source": one_of(
        "string",
        "object",
        help="An Ascend C file to read buffers from: its path, or file, include and define.",
    ),
    "reserve": one_of(
        "object",
        "integer",
        "string",
        additionalProperties=EXPRESSION,
        help="Bytes of each memory that must stay free.",
    ),
    **{part: one_of("array", items=refer_to(part)) for part in _LISTS},
    "block_dim": EXPRESSIONS,
    "fields": one_of("object", additionalProperties=refer_to("fields")),
    "require": one_of("array", "string", items=refer_to("require")),
    "maximize": EXPRESSIONS,
    "work": one_of(
        "object",
        required=["split"],
        help="The split over cores: split, and optionally cores, repeat and flops.",
    ),
    "steps": one_of(
        "array",
        items=one_of("object"),
        help="What one task does. Each step has one of for, copy, vector and cube.",
    ),
}
"""Those that say what the kernel is. Stored studies hold a digest of their values, in order."""
KEYS = {"chip": WORDS, "name": TEXT, "params": NAMED_VALUES, "shapes": SHAPES, **DESCRIPTION_KEYS}
