"""Turns a choice of the knobs' values into a program to try, and into a change to ship."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.edits import Edit, apply_edits
from tiler.frontends.dry_run.program import Program
from tiler.frontends.dry_run.records import Rewrite
from tiler.search.project.asking import Question
from tiler.search.project.knobs import PLATFORM_CORES, PLATFORM_UB, Knob, Value, read_codes

Choice: TypeAlias = tuple[Value, ...]
"""A value for each knob."""
_CORE_COUNT = re.compile(
    r"(?:[\w:]+(?:\([\w>().-]*\))?\s*(?:\.|->)\s*)+GetCoreNum(Aiv|Aic|)\s*\(\s*\)"
)
_UB_SIZE = re.compile(r"GetCoreMemSize\s*\([\w:\s]*\bUB\s*,\s*([^;]+?)\s*\)\s*;")


class Rewriter:
    """A whole number that only the host sees is read at run time, so one build serves them all."""

    def __init__(self, knobs: Sequence[Knob], program: Program, question: Question) -> None:
        self.knobs, self._program, self._question = knobs, program, question
        self.present: Choice = tuple(knob.present for knob in knobs)
        self._at_run_time: list[Knob] = []
        for knob in filter(self._may_wait_for_run_time, knobs):
            with suppress(BuildError):  # something needs it as a constant
                edits = _list_reading_edits([*self._at_run_time, knob])
                program.vary(Rewrite(apply_edits(edits, keeps_lines=True))).close()
                self._at_run_time.append(knob)

    def _may_wait_for_run_time(self, knob: Knob) -> bool:
        ends = (knob.values[0], knob.values[-1])
        return (
            knob.kind == "source"
            and len(knob.values) > 2
            and all(isinstance(value, int) and abs(value) < 1 << 31 for value in ends)
            and not any(place.file in self._program.kernel_files for place in knob.places)
        )

    def needs_build(self, knob: Knob) -> bool:
        """For each of its values."""
        return knob.kind == "source" and knob not in self._at_run_time

    def name_values(self, choice: Choice) -> dict[str, Value]:
        return {knob.name: value for knob, value in zip(self.knobs, choice, strict=True)}

    def list_changed(self, choice: Choice) -> list[tuple[Knob, Value]]:
        pairs = zip(self.knobs, choice, strict=True)
        return [(knob, value) for knob, value in pairs if value != knob.present]

    def rewrite_quickly(self, choice: Choice) -> Rewrite:
        changed = self.list_changed(choice)
        values = self.name_values(choice)
        reading = [knob for knob in self._at_run_time if isinstance(values[knob.name], int)]
        written = [(k, value) for k, value in changed if k.kind == "source" and k not in reading]
        edits = [*_list_reading_edits(reading), *_list_value_edits(written)] if changed else []
        platform = {knob.name: int(value) for knob, value in changed if knob.kind == "platform"}
        cores = platform.get(PLATFORM_CORES)
        return Rewrite(
            apply_edits(edits, keeps_lines=True),
            {_name_variable(knob): int(values[knob.name]) for knob in reading},
            platform.get(PLATFORM_UB),
            cores and cores // self._question.chip.vectors_per_core,
            {knob.name: value for knob, value in changed if knob.kind == "let"},
        )

    def rewrite_as_shipped(self, choice: Choice) -> Rewrite:
        """The source just as the patch leaves it, but for the numbers of its lines."""
        lets = {k.name: value for k, value in self.list_changed(choice) if k.kind == "let"}
        return Rewrite(apply_edits(self.list_edits(choice), keeps_lines=True), lets=lets)

    def list_edits(self, choice: Choice) -> list[Edit]:
        changed = self.list_changed(choice)
        edits = list(_list_value_edits(changed))
        for knob, value in changed:
            if knob.kind == "platform":
                edits += self._list_platform_edits(knob, int(value))
        return edits

    def _list_platform_edits(self, knob: Knob, value: int) -> Iterator[Edit]:
        """Has the operator's own host take less than the platform reports."""
        folder = self._question.asked.project.folder
        own = [file for file in self._program.host_files if file.startswith(folder)]
        for file, code in read_codes(own, self._question).items():
            if knob.name == PLATFORM_UB:
                for call in _UB_SIZE.finditer(code):
                    text = f" {call[1]} -= {int(knob.present) - value};"
                    yield Edit(file, call.end(), call.end(), text)
                continue
            for call in _CORE_COUNT.finditer(code):
                most = value // (self._question.chip.vectors_per_core if call[1] == "Aic" else 1)
                yield Edit(file, call.start(), call.start(), "std::min<uint32_t>(")
                yield Edit(file, call.end(), call.end(), f", {most})")


def _name_variable(knob: Knob) -> str:
    return f"TILER_KNOB_{knob.name}"


def _list_value_edits(changed: Sequence[tuple[Knob, Value]]) -> Iterator[Edit]:
    for knob, value in changed:
        for setting in knob.settings:
            yield setting.replace_value(setting.spell(value))


def _list_reading_edits(knobs: Sequence[Knob]) -> Iterator[Edit]:
    for knob in knobs:
        read = f'::atoll(::getenv("{_name_variable(knob)}") ?: "1")'
        for setting in knob.settings:
            yield setting.replace_value(f"static_cast<decltype({setting.spell(1)})>({read})")
            if (at := setting.constexpr_at) >= 0:
                yield Edit(setting.place.file, at, at + len("constexpr"), "const")
