"""Compares what a task writes to the outputs with what the formula gives."""

from __future__ import annotations

import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tiler.interpret.tensors import Box, Fault, MadeUpInputs, compare, spell_box, to_slices, unfold
from tiler.ir.errors import InputError
from tiler.ir.formula import Formula, Scatter
from tiler.ir.views import View


@dataclass
class _Written:
    """Neighbouring writes, which are joined so that the formula is worked out once for all."""

    view: View
    box: list[tuple[int, int]]
    parts: list[Any]
    axis: int | None = None

    def join(self, box: Box, values: Any) -> bool:
        differing = [axis for axis, span in enumerate(box) if span != self.box[axis]]
        if len(differing) != 1 or self.axis not in (None, differing[0]):
            return False
        (start, size), (next_start, more) = self.box[differing[0]], box[differing[0]]
        if next_start != start + size:
            return False
        self.axis = differing[0]
        self.box[self.axis] = start, size + more
        self.parts.append(values)
        return True


class Results:
    def __init__(
        self, formula: Formula, inputs: MadeUpInputs, shapes: Mapping[str, tuple[int, ...]]
    ) -> None:
        self._outputs, self._inputs, self._shapes = formula.outputs, inputs, shapes
        self._written: dict[str, list[_Written]] = defaultdict(list)
        self._read: dict[str, list[Box]] = defaultdict(list)

    def note_read(self, name: str, box: Box) -> None:
        self._read[name].append(box)

    def note_write(self, view: View, box: Box, values: Any) -> None:
        earlier = self._written[view.name]
        is_sum = isinstance(self._outputs[view.name], Scatter)  # compared write by write
        if is_sum or not earlier or not earlier[-1].join(box, values):
            earlier.append(_Written(view, list(box), [values]))

    def compare(self) -> float:
        """The largest error. Raises Fault if that is too large."""
        errors = [0.0]
        for name, output in self._outputs.items():
            if isinstance(output, Scatter):
                errors += self._compare_sums(name, output)
                continue
            for written in self._written[name]:
                values = np.concatenate(written.parts, written.axis or 0)
                for box, at in unfold(written.box, self._shapes[name], written.view.folds):
                    sizes = [size for _, size in box]
                    expected = self._work_out(name, output, box)
                    corner = [start for start, _ in box]
                    errors.append(compare(name, values[at].reshape(sizes), expected, corner))
        return max(errors)

    def _work_out(self, name: str, output: Callable[..., Any], box: Box) -> Any:
        """A failure here is the formula's, and says nothing of the kernel."""
        try:
            expected = np.asarray(output(self._inputs, *to_slices(box)), float)
            return expected.reshape([size for _, size in box])
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            place = f"{frames[0].filename}:{frames[0].lineno}: " if frames else ""
            raise InputError(
                f"{place}the formula fails for {spell_box(name, box)} ({error!r}). It must take "
                "the inputs and a slice for each axis, and give that box."
            ) from None

    def _compare_sums(self, name: str, output: Scatter) -> list[float]:
        """Sums add up in any order, so a task need only add what its own reads call for."""
        due: dict[tuple[int, int], Any] = defaultdict(float)
        added: dict[tuple[int, int], Any] = defaultdict(float)
        for box in self._read[output.source]:
            for row, values in zip(*output.add(self._inputs, *to_slices(box)), strict=True):
                due[int(row), box[1][0]] += values
        for written in self._written[name]:
            (first, _), (column, _) = written.box
            for row, values in enumerate(np.concatenate(written.parts, written.axis or 0), first):
                added[row, column] += values
        for row, column in sorted(due.keys() ^ added.keys()):
            what = "nothing is" if (row, column) in due else "something is wrongly"
            raise Fault(f"{what} added to {name}[{row}, {column}]")
        return [compare(name, added[at][None], due[at][None], at) for at in due]
