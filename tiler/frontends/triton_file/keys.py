"""The keys of a Triton file, for both the reader and the JSON Schema."""

from tiler.inputs.kinds import EXPRESSION, EXPRESSIONS, NAMED_VALUES, TEXT, WORDS, Kind, one_of

KERNEL_KEYS: dict[str, Kind] = {"file": TEXT, "kernel": TEXT}
KEYS: dict[str, Kind] = {
    "chip": WORDS,
    "triton": one_of(
        "object",
        properties=KERNEL_KEYS,
        required=list(KERNEL_KEYS),
        additionalProperties=False,
        help="The Python file, and the name of a @triton.jit function in it.",
    ),
    "args": one_of("object", "null", help="Each a type, the number that is passed, or None."),
    "params": one_of("object", "null", help="Each a value, a list, or {min, max, step}."),
    "shapes": one_of("array", items=one_of("object"), help="Params that go together."),
    "let": one_of("object", additionalProperties=EXPRESSION, help="Derived values, in order."),
    "free": NAMED_VALUES,
    "maximize": EXPRESSIONS,
    "globals": one_of("object", help="Values for top-level names that cannot be loaded."),
    "include": WORDS,
    "seconds": one_of("integer", help="How long one compile may take."),
}
