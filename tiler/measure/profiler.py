"""Reads the `op_summary` and `kernel_details` CSV files that the vendor's profiler writes."""

import math
import os
import re
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation

from tiler.inputs.table import Row, read_table
from tiler.ir.captured import CapturedTensor
from tiler.ir.dtypes import find_dtype
from tiler.ir.errors import InputError
from tiler.ir.words import warn

NAME = ("Name", "Op Name")
TYPE = ("Type", "OP Type")
CORE = ("Accelerator Core", "Task Type")
START = ("Start Time(us)", "Task Start Time(us)")
DURATION = ("Duration(us)", "Task Duration(us)")
BLOCKS = ("Block Dim", "Block Num")
MIX_BLOCKS = ("Mix Block Dim", "Mix Block Num")
PER_CORE = "sub_block_id"
"""A column of every `msprof op` file but OpBasicInfo.csv, which has `Rated Freq`."""
CYCLES = {
    "cube": ("aicore_time(us)", "aic_total_cycles", "total_cycles"),
    "vector": ("aiv_time(us)", "aiv_total_cycles"),
}
PIPES = {
    "cube": ("aic_mac_time(us)", "mac_time(us)"),
    "mte1": ("aic_mte1_time(us)", "mte1_time(us)"),
    "mte2": ("aic_mte2_time(us)", "mte2_time(us)"),
    "fixpipe": ("aic_fixpipe_time(us)",),
    "vector": ("aiv_vec_time(us)", "vec_time(us)"),
    "vector_mte2": ("aiv_mte2_time(us)",),
    "mte3": ("aiv_mte3_time(us)", "mte3_time(us)"),
    "scalar": ("aic_scalar_time(us)", "aiv_scalar_time(us)", "scalar_time(us)"),
}
"""By the simulator's names. The 310P's columns have no prefix."""

_PARTS = ("Shapes", "Data Types", "Formats")
_KNOWN = (
    *(*NAME, *TYPE, *CORE, *START, *DURATION, *BLOCKS, *MIX_BLOCKS, PER_CORE, "Rated Freq"),
    *(f"{side} {part}" for side in ("Input", "Output") for part in _PARTS),
    *(name for names in (*CYCLES.values(), *PIPES.values()) for name in names),
    "Device_id",
)
_ROUTINE = re.compile(
    r"(?i)(?:[ _]id|ratio|rate|(?:scalar|wait)[ _]time ?\(us\)|^op state|^hf32 eligible"
    r"|utilization\(%\)|^memory_bound|_fops)$"
)
"""The profiler's own columns that say nothing of a kernel's work, or repeat what others say."""
_MISSING = ("N/A", "NA")
_HEAD_BYTES = 1 << 16
_GROUPED = re.compile(r"\d{1,3}(,\d{3})+\.\d+")
_RECAPTURE = (
    "Profile the model at level 1 (torch_npu's ProfilerLevel.Level1, or msprof --task-time=l1), "
    "and give its kernel_details or op_summary CSV."
)


@dataclass(frozen=True)
class Launch:
    """The blocks that ran on one kind of core."""

    unit: str
    blocks: int
    clock_mhz: float
    """Too low if the blocks outnumber the cores."""


@dataclass(frozen=True)
class Call:
    """One run of one kernel."""

    place: str
    name: str
    type: str
    core: str
    time_us: float
    """0 if it is not recorded."""
    inputs: tuple[CapturedTensor, ...]
    outputs: tuple[CapturedTensor, ...]
    pipes: dict[str, float]
    """Microseconds for which each was busy. Empty if other metrics were collected."""
    launches: tuple[Launch, ...]
    stand_alone: bool
    """Whether it used the vector cores that the 310P has beside its AI Cores."""


def is_capture(file: str | os.PathLike[str]) -> bool:
    """Whether its header is the profiler's. What cannot be read is left to another reader."""
    if not os.path.isfile(file):  # looking into a pipe would use it up
        return False
    try:
        with open(file, "rb") as stream:
            head = stream.read(_HEAD_BYTES).decode("utf-8", "replace")
    except OSError:
        return False
    for line in head.splitlines()[:100]:
        cells = set(map(_keep_letters, re.split(r"[,;\t|]", line)))
        if "timeus" in cells:
            return False
        named, timed, per_core = (
            not cells.isdisjoint(map(_keep_letters, names))
            for names in (NAME, DURATION, [PER_CORE])
        )
        if per_core or (named and timed):
            return True
    return False


def read_calls(path: str | os.PathLike[str]) -> list[Call]:
    file = os.fspath(path)
    table = read_table(file, _KNOWN)
    columns = set(table.columns)
    if columns & {PER_CORE, "Rated Freq"}:
        raise InputError(f"{file}: `msprof op` records no shapes, which are needed. {_RECAPTURE}")
    if not any(_read_text(row, "Input Shapes") for row in table.rows):
        raise InputError(f"{file}: no shapes are recorded, as in a level-0 capture. {_RECAPTURE}")
    for names in (TYPE, DURATION, ["Input Data Types"], ["Output Shapes"]):
        if columns.isdisjoint(names):
            raise InputError(
                f"{file}: there is no column {' or '.join(map(repr, names))}. "
                "Give the file as the profiler wrote it."
            )
    unused = [name for name in table.columns if name not in _KNOWN and not _ROUTINE.search(name)]
    if unused:
        warn(f"{file}: these columns are not used: {', '.join(unused)}.")
    coupled = "total_cycles" in columns
    calls = [_read_call(row, coupled) for row in table.rows]
    return _join_rows(calls, table.rows) if any(call.stand_alone for call in calls) else calls


def _read_call(row: Row, coupled: bool) -> Call:
    core = _read_text(row, *CORE).upper()
    return Call(
        place=row.place,
        name=_read_text(row, *NAME),
        type=_read_text(row, *TYPE),
        core=core,
        time_us=_read_number(row, *DURATION),
        inputs=_read_tensors(row, "Input"),
        outputs=_read_tensors(row, "Output"),
        pipes=_read_pipes(row),
        launches=_read_launches(row, core),
        stand_alone=coupled and core == "AI_VECTOR_CORE",
    )


def _read_tensors(row: Row, side: str) -> tuple[CapturedTensor, ...]:
    if not _read_text(row, f"{side} Shapes"):
        return ()
    shapes, dtypes, layouts = (_read_text(row, f"{side} {p}").strip('"').split(";") for p in _PARTS)
    operands = []
    for shape, dtype, layout in zip(
        shapes, dtypes + [""] * len(shapes), layouts + [""] * len(shapes), strict=False
    ):
        try:
            dims = tuple(map(int, shape.split(","))) if shape.strip() else ()
        except ValueError:
            raise InputError(
                f"{row.place}: {side} Shapes has {shape[:40]!r}, which is no shape. "
                "Write sizes between commas, and tensors between semicolons."
            ) from None
        name = str(find_dtype(dtype, packed=True) or dtype.strip().lower())
        operands.append(
            CapturedTensor(dims, name, layout.strip().upper().removeprefix("FORMAT_") or "ND")
        )
    return tuple(operands)


def _read_pipes(row: Row) -> dict[str, float]:
    busy = {pipe: max(_read_number(row, name) for name in names) for pipe, names in PIPES.items()}
    if not busy["mte2"] and not busy["cube"]:
        busy["mte2"] = busy.pop("vector_mte2")
    return {pipe: us for pipe, us in busy.items() if us}


def _read_launches(row: Row, core: str) -> tuple[Launch, ...]:
    launches = []
    for unit, (time, *counts) in CYCLES.items():
        second = (core, unit) in (("MIX_AIC", "vector"), ("MIX_AIV", "cube"))
        blocks = int(_read_number(row, *(MIX_BLOCKS if second else BLOCKS)))
        us, cycles = _read_number(row, time), _read_number(row, *counts)
        if blocks and us and cycles:
            launches.append(Launch(unit, blocks, cycles / us / blocks))
    return tuple(launches)


def _join_rows(calls: list[Call], rows: tuple[Row, ...]) -> list[Call]:
    """A kernel that runs on AI Cores and vector cores at once has two rows, and is one call."""
    starts = [_read_start(row) for row in rows]
    joined = dict(enumerate(calls))
    waiting: dict[object, int] = {}
    for index in sorted(joined, key=starts.__getitem__):
        call = calls[index]
        key = (_read_text(rows[index], "Device_id"), call.name, call.inputs)
        first = waiting.pop(key, index)
        later = float(starts[index] - starts[first])
        if calls[first].stand_alone != call.stand_alone and later < calls[first].time_us:
            span = max(calls[first].time_us, later + call.time_us)
            main = calls[first] if call.stand_alone else call
            joined[first] = replace(main, time_us=span, stand_alone=True)
            del joined[index]
        else:
            waiting[key] = index
    return list(joined.values())


def _read_start(row: Row) -> Decimal:
    """The start time, as a Decimal because it has too many digits for a float."""
    _read_number(row, *START)
    try:
        return Decimal(_read_text(row, *START).replace(",", ""))
    except InvalidOperation:
        return Decimal(0)


def _read_text(row: Row, *names: str) -> str:
    texts = (row.values.get(name, "") for name in names)
    return next((text for text in texts if text and text.upper() not in _MISSING), "")


def _read_number(row: Row, *names: str) -> float:
    """The number in the first of those columns that has a value, or 0."""
    text = _read_text(row, *names)
    try:
        value = float(text.replace(",", "") if _GROUPED.fullmatch(text) else text or 0)
    except ValueError:
        value = math.nan
    if not 0 <= value < 1e30:
        name = next(name for name in names if _read_text(row, name))
        raise InputError(
            f"{row.place}: {name} is {text[:40]!r}. Write a number of 0 or more, as in: 1892.92"
        )
    return value


def _keep_letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())
