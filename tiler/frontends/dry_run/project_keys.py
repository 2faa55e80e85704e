"""The keys of a project file, for both the reader and the JSON Schema."""

from tiler.inputs.kinds import (
    BOOLEAN,
    DTYPE,
    EXPRESSION,
    EXPRESSIONS,
    RANGE_KEYS,
    SHAPES,
    TEXT,
    WORD,
    WORDS,
    Kind,
    one_of,
)

TO_FILL = "TODO"
"""What `tiler init` writes for a value that only the user knows."""
FREE_EXAMPLE = "free: {BUFFER_NUM: [1, 2], tileLength: {min: 512, max: 16384, step: 512}}"
ROLES = ("input", "output", "workspace")
TENSOR_KEYS: dict[str, Kind] = {
    "name": WORD,
    "dtype": DTYPE,
    "shape": EXPRESSIONS,
    "format": one_of("string", examples=["ND", "FRACTAL_NZ"]),
    "data": one_of(
        "array", "string", "number", help="Its values, or an .npy file. They repeat to fill it."
    ),
    "count": one_of("integer", "string", help="How many such tensors a list holds."),
    "partial": one_of("boolean", help="An output of which the kernel may write only a part."),
    "role": {"enum": list(ROLES), "description": "In a direct launch."},
}
LAUNCH_KEYS: dict[str, Kind] = {
    "file": TEXT,
    "kernel": one_of("string", help="Its name, with any template arguments."),
    "block_dim": EXPRESSION,
    "args": one_of("array", help="Tensors' names, numbers, and structs as mappings."),
}
FREE_KEYS: dict[str, Kind] = {
    **RANGE_KEYS,
    "values": one_of("array"),
    "at": one_of("string", "array", help="`all`, or FILE:LINE, if several places set the name."),
}
LAUNCH_NEEDS = ("file", "kernel", "block_dim")
KEYS: dict[str, Kind] = {
    "chip": WORDS,
    "project": one_of("string", help="The folder that holds op_host/ and op_kernel/."),
    "op": one_of("string", help="Which OpDef, if the project has several."),
    "launch": one_of(
        "object",
        properties=LAUNCH_KEYS,
        required=LAUNCH_NEEDS,
        additionalProperties=False,
        help="A kernel that has no host function.",
    ),
    "include": WORDS,
    "define": WORDS,
    "params": one_of("object", help="Each a value, a list, or {min, max, step}."),
    "shapes": SHAPES,
    "let": one_of("object", additionalProperties=EXPRESSION, help="Derived values, in order."),
    "tensors": one_of(
        "array",
        items=one_of(
            "object", properties=TENSOR_KEYS, required=["name"], additionalProperties=False
        ),
    ),
    "attrs": one_of(
        "object", "null", help="The OpDef's attributes. Those left out take their defaults."
    ),
    "free": one_of(
        "object",
        additionalProperties=one_of(
            *("integer", "string", "boolean", "array", "object"),
            properties=FREE_KEYS,
            additionalProperties=False,
        ),
        help="Constants or locals of the source, with the values that plan and tune may give them.",
    ),
    "auto_sync": BOOLEAN,
    "seconds": one_of("integer", help="How long the kernel's runs may take before they sample."),
}
