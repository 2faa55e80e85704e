"""The JSON Schema of every kind of file, made from the readers' own tables of keys."""

from collections.abc import Sequence

from tiler.frontends.dry_run import project_keys
from tiler.frontends.kernel_file.keys import ITEM_KEYS, ITEM_NEEDS, KEYS
from tiler.frontends.triton_file import keys as triton_keys
from tiler.inputs import plan_file
from tiler.inputs.entries import COMMON_KEYS
from tiler.inputs.kinds import DEFINITIONS, Kind, one_of, refer_to


def make_schema() -> Kind:
    items = {part: _describe(keys, ITEM_NEEDS[part]) for part, keys in ITEM_KEYS.items()}
    items["require"]["type"] = ["string", "boolean", "object"]  # a condition may stand alone
    described = {"if": {"required": ["op"]}, "then": refer_to("plan"), "else": refer_to("kernel")}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A tiler plan file, kernel file, project file or Triton file",
        "if": {"anyOf": [{"required": ["project"]}, {"required": ["launch"]}]},
        "then": refer_to("project"),
        "else": {"if": {"required": ["triton"]}, "then": refer_to("triton"), "else": described},
        "definitions": {
            **DEFINITIONS,
            "plan": _describe(COMMON_KEYS | plan_file.KEYS),
            "kernel": _describe(COMMON_KEYS | KEYS),
            "project": _describe(COMMON_KEYS | project_keys.KEYS),
            "triton": _describe(COMMON_KEYS | triton_keys.KEYS),
            **items,
        },
    }


def _describe(keys: dict[str, Kind], needed: Sequence[str] = ()) -> Kind:
    """A mapping that has no other keys."""
    mapping = one_of("object", additionalProperties=False, properties=keys)
    return {**mapping, "required": needed} if needed else mapping
