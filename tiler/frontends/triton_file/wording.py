"""An outcome in words, and its buffers as findings and plans list them."""

import linecache
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from tiler.checks.capacity import memory_title
from tiler.frontends.triton_file.records import Outcome, Slot, Values
from tiler.ir.words import plural

MOST_LISTED = 8
_MOST_CODE = 60
_ALIGNMENT_BITS = 256


def describe_outcome(outcome: Outcome) -> str:
    title = memory_title(outcome.memory)
    if outcome.verdict == "overflows":
        used = outcome.used[outcome.memory]
        return (
            f"needs {used:,} B of {title}, {used - outcome.capacity:,} more than its "
            f"{outcome.capacity:,}"
        )
    if outcome.verdict == "single-buffered":
        return f"fits {title} only without double buffering"
    return "fits" if outcome.fits else f"has no verdict: {outcome.reason}"


def show_point(point: Values) -> str:
    return " ".join(f"{name}={value}" for name, value in point.items())


def find_heaviest_line(slots: Sequence[Slot]) -> tuple[str, int] | None:
    """The line whose values hold most at the peak."""
    held: Counter[tuple[str, int]] = Counter()
    for slot in slots:
        held.update(dict.fromkeys(slot.places, slot.size * slot.copies))
    return max(held, key=lambda place: (held[place], place), default=None)


def list_buffers(slots: Sequence[Slot], show_path: Callable[[str], str]) -> list[dict[str, Any]]:
    """A buffer's `name` has every line that uses it, and `file` and `line` the first."""
    buffers = []
    for slot in slots:
        file, line = slot.places[0] if slot.places else ("", 0)
        lines: dict[str, list[str]] = {}
        for each, number in slot.places:
            lines.setdefault(os.path.basename(each), []).append(str(number))
        name = " ".join(f"{each}:{','.join(numbers)}" for each, numbers in lines.items())
        linecache.checkcache(file)
        code = linecache.getline(file, line).strip()
        code = code if len(code) <= _MOST_CODE else f"{code[: _MOST_CODE - 3]}..."
        what = f"{slot.element} scratch" if slot.is_scratch else slot.element
        buffers.append(
            {
                "name": name or "the compiler's own",
                "bytes": slot.size,
                "count": slot.copies,
                "formula": f"{what}: {code}" if code else what,
                "file": file and show_path(file),
                "line": line,
            }
        )
    return buffers


def describe_gaps(outcome: Outcome) -> list[dict[str, Any]]:
    """One more row for `list_buffers`, if the buffers add up to less than an overflow's total."""
    held = sum(slot.size * slot.copies for slot in outcome.slots)
    if outcome.verdict != "overflows" or not 0 < held < outcome.used[outcome.memory]:
        return []
    why = "unused at the peak: a buffer keeps its address for life"
    size = outcome.used[outcome.memory] - held
    return [{"name": "gaps", "bytes": size, "count": 1, "formula": why, "file": "", "line": 0}]


def describe_padding(slots: Sequence[Slot]) -> str:
    """Of the largest buffer, if it is another of its line's with an axis added that fills 32 B."""
    found = re.fullmatch(r"([\dx]+)x(\d+)x([a-z]+(\d+))", slots[0].element) if slots else None
    if not found or int(found[2]) * int(found[4]) != _ALIGNMENT_BITS:
        return ""
    for slot in slots[1:]:
        shared = sorted(set(slot.places) & set(slots[0].places))
        if shared and slot.element == f"{found[1]}x{found[3]}":
            file, line = shared[0]
            return (
                f"{os.path.basename(file)}:{line} takes {found[2]} times its data, as each element "
                "is padded to 32 B: give its last axis a stride of 1"
            )
    return ""


def summarise_buffers(buffers: Sequence[dict[str, Any]]) -> str:
    parts = [f"{each['name']} {each['count'] * each['bytes']:,} B" for each in buffers]
    more = [plural(len(parts) - MOST_LISTED, "smaller one")] if len(parts) > MOST_LISTED else []
    return ", ".join([*parts[:MOST_LISTED], *more])
