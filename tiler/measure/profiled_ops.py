"""Finds the operator that does what a profiled kernel did. Each operator lists its own types."""

from functools import cache
from typing import NamedTuple

from tiler.inputs.operators import all_operators
from tiler.ir.captured import Captured
from tiler.ir.operator import Operator, Shape
from tiler.measure.profiler import Call

COMMUNICATION = "communication"


class Match(NamedTuple):
    """An operator's name, and the fields of its `Reading`."""

    op: str
    shapes: list[Shape]
    assumed: tuple[str, ...]
    known_work: bool


@cache
def _list_readers() -> dict[str, tuple[Operator, str]]:
    """By type, in lower case: the first operator to name it, and how that spells it."""
    readers: dict[str, tuple[Operator, str]] = {}
    for operator in all_operators().values():
        for kind in operator.profiled:
            readers.setdefault(kind.lower(), (operator, kind))
    return readers


def match(call: Call) -> Match | str:
    """The operator that does what the kernel did, or why there is none."""
    if call.core in ("HCCL", "COMMUNICATION") or call.type.lower().startswith("hcom"):
        return COMMUNICATION
    if call.core.replace("_", "") == "AICPU":
        return "runs on the AI CPU"
    if call.type.lower() not in _list_readers():
        return "tiler has no such operator"
    if call.stand_alone:
        return "uses the stand-alone vector cores, which are not modelled"
    if not call.time_us:
        return "no duration is recorded"
    operator, kind = _list_readers()[call.type.lower()]
    outputs = call.inputs[:1] if kind in operator.in_place else call.outputs
    if not call.inputs or not outputs:
        return "no shapes are recorded"
    if not call.inputs[0].dtype:
        return "no dtypes are recorded"
    if any(side < 1 for tensor in call.inputs[:2] for side in tensor.dims):
        return "an empty tensor, or one of unknown size"
    reading = operator.profiled[kind](Captured(call.inputs, outputs))
    if reading is None:
        return "tensors that do not fit the operator"
    return reading if isinstance(reading, str) else Match(operator.name, *reading)
