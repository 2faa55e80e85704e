"""Reads a verdict, and the buffers behind it, from what the compiler printed and wrote."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from tiler.frontends.triton_file.records import Outcome, Slot

_MEMORIES = {"cbuf": "l1", "cc": "l0c", "ca": "l0a", "cb": "l0b"}
_OVERFLOW = re.compile(r"(\w+) overflow, requires (\d+) bits while (\d+) bits")
_GAVE_UP_DOUBLING = re.compile(
    r"(\w+) overflow detected; automatically set enable-auto-multi-buffer to false"
)
_REACHED_CODE_GENERATOR = re.compile(r"External hivmc run fails|Cannot find hivmc-a5")
_ALLOCATED = re.compile(r"Allocated (\w+) size = (\d+) bits")
_PLACE = re.compile(r'"([^"]+)":(\d+):\d+')
_ELEMENT = re.compile(r"memref<(\w*[a-z](\d+))\b")
_NOISE = re.compile(r"hivmc|\[NOTE\]|\[WARNING\]|warning:|Executing:|PLEASE submit")
_FIX = "check the types and strides, or try another block size or compiler version"

Record = dict[str, Any]
"""The plan of one memory, from a `memory_info` file."""


def read_outcome(log: str, records: Sequence[Record], succeeded: bool, built: bool) -> Outcome:
    """`succeeded` is by the exit status, and `built` says whether a binary came out.

    Without CANN's code generator the status is 1 even for a plan that fits, and near the limit the
    compiler may fail with no word of an overflow. So a fit needs a sign that planning finished.
    """
    used: dict[str, int] = {}
    for record in records:
        memory = _name_memory(record["scope"])
        ends = (o + b["extent"] // 8 for b in record["memory_info_array"] for o in b["offset"])
        used[memory] = max([used.get(memory, 0), *ends])
    used |= {_name_memory(name): int(bits) // 8 for name, bits in _ALLOCATED.findall(log)}
    failures = [str(record["error_info"]) for record in records if record["status"] != "success"]
    finished = _REACHED_CODE_GENERATOR.search(log) or (succeeded and (built or records))
    if finished and not failures:
        if gave_up := _GAVE_UP_DOUBLING.search(log):
            memory = _name_memory(gave_up[1])
            return Outcome("single-buffered", used, memory, slots=_find_peak(records, memory))
        return Outcome("fits", used)
    if overflow := _OVERFLOW.search("\n".join([log, *failures])):
        memory = _name_memory(overflow[1])
        used[memory] = int(overflow[2]) // 8
        return Outcome(
            "overflows", used, memory, int(overflow[3]) // 8, _find_peak(records, memory)
        )
    return explain_failure(log, "the compiler")


def explain_failure(log: str, tool: str) -> Outcome:
    """By the first error that says something, and at its Python line."""
    lines = [line for line in log.splitlines() if line.strip() and not _NOISE.search(line)]
    errors = [line for line in lines if "error" in line.lower() or "Assertion" in line]
    first = min(errors or lines, key=lambda line: "Failed to run" in line, default="")
    if not first:
        return Outcome("unresolved", reason=f"{tool} ended without a memory plan", fix=_FIX)
    said = first.rpartition("error: ")[2].removeprefix("[ERROR] ").strip()
    said = re.sub(r".*: (?=Assertion `)", "", said)[:300]
    place = next(iter(_list_places(first)), None)
    return Outcome("unresolved", reason=f"{tool} failed: {said}", fix=_FIX, place=place)


def _name_memory(scope: str) -> str:
    return _MEMORIES.get(scope.lower(), scope.lower())


def _find_peak(records: Iterable[Record], memory: str) -> list[Slot]:
    """What is live when most is. Values that are computed in place share one slot."""
    peak: list[Slot] = []
    for record in records:
        if _name_memory(record["scope"]) != memory:
            continue
        buffers = record["memory_info_array"]
        for time in sorted({buffer["life_time_in_ir"][0] for buffer in buffers}):
            sharing: dict[int, list[Record]] = {}
            for buffer in buffers:
                first, last = buffer["life_time_in_ir"]
                if first <= time <= last and buffer["offset"]:
                    sharing.setdefault(buffer["offset"][0], []).append(buffer)
            live = list(map(_make_slot, sharing.values()))
            if _count_bytes(live) > _count_bytes(peak):
                peak = live
    return sorted(peak, key=lambda slot: -slot.size * slot.copies)


def _count_bytes(slots: Iterable[Slot]) -> int:
    return sum(slot.size * slot.copies for slot in slots)


def _make_slot(buffers: Sequence[Record]) -> Slot:
    largest = max(buffers, key=lambda buffer: buffer["extent"])
    elements = [each for buffer in buffers for each in _ELEMENT.findall(buffer["buffer"])[:1]]
    # Those that share a slot all state its extent, so the widest type is the one that fills it.
    element = max(elements, key=lambda each: int(each[1]), default=[""])[0]
    places = {place for each in buffers for place in _list_places(each["source_location"])[:1]}
    return Slot(
        -(-largest["extent"] // 8),
        len(largest["offset"]),
        element,
        all(buffer["is_tmpbuf"] for buffer in buffers),
        sorted(places),
    )


def _list_places(location: str) -> list[tuple[str, int]]:
    """The user's lines in a location, from the innermost call outwards."""
    places = [(_unescape(file), int(line)) for file, line in _PLACE.findall(location)]
    return [
        (file, line)
        for file, line in places
        if file.endswith(".py") and not re.search(r"/triton/(triton_patch/)?language/", file)
    ]


def _unescape(text: str) -> str:
    """MLIR writes each byte outside ASCII as a backslash and two hex digits."""
    data = re.sub(rb"\\([0-9A-F]{2})", lambda found: bytes([int(found[1], 16)]), text.encode())
    return data.decode(errors="surrogateescape")
