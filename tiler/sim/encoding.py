"""Tapes, wirings and shares as flat numbers, in the order that `cpp/` reads them."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping

from tiler.ir.program import Tensor
from tiler.ir.tape import Tape
from tiler.sim.pieces import Share
from tiler.sim.wiring import Nest, Routine, Wiring

OPERATIONS = (
    *("+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==", "!=", "and", "or", "shown"),
    *("min", "max", "ceil", "ceil_div", "align_up", "align_down", "low_bit", "where", "nonzero"),
)
_CODES = {name: code for code, name in enumerate(OPERATIONS)}


class UnsuitedError(Exception):
    """There is no library, or the kernel needs what only Python's numbers can do."""


class Encoding:
    """Variables and tensors are numbered in the order that they are met."""

    def __init__(self, source: Tape | Wiring) -> None:
        self.variables: dict[str, int] = {}
        self.tensors: dict[Tensor, int] = {}
        self._numbers: list[float] = []
        if isinstance(source, Tape):
            self._add_tape(source)
        else:
            self._add_list(queue.waiter for queue in source.queues)
            self._add_list(queue.is_free for queue in source.queues)
            self._add_tape(source.slots)
            self._add_routine(source.body)
            self._numbers[:0] = len(source.pipes), len(self.tensors), len(self.variables)
        self.numbers = array("d", self._numbers)

    def _number_variable(self, name: str) -> int:
        return self.variables.setdefault(name, len(self.variables))

    def _add_list(self, numbers: Iterable[float]) -> None:
        listed = list(numbers)
        self._numbers += [len(listed), *listed]

    def _add_tape(self, tape: Tape) -> None:
        start, inputs, code, outputs = tape.export()
        if not all(op in _CODES for _, op, _ in code):
            raise UnsuitedError
        self._add_list([value if isinstance(value, (int, float)) else 0 for value in start])
        self._add_list(slot for slot, _ in inputs)
        self._add_list(self._number_variable(name) for _, name in inputs)
        self._numbers.append(len(code))
        for slot, op, args in code:
            self._numbers += (slot, _CODES[op], *args, args[0], args[0])[:5]
        self._add_list(outputs)

    def _add_routine(self, routine: Routine) -> None:
        self._add_list(map(self._number_variable, routine.names))
        self._add_tape(routine.cycles)
        self._add_list(self.tensors.setdefault(each, len(self.tensors)) for each in routine.moves)
        self._add_tape(routine.traffic)
        self._numbers += [routine.moves_any, len(routine.nodes)]
        for node in routine.nodes:
            if isinstance(node, Nest):
                self._numbers += [len(node.parts), self._number_variable(node.size)]
                self._add_tape(node.bounds)
                for part in node.parts:
                    self._add_routine(part)
            else:
                self._numbers += [0, node.pipe, node.step is not None]
                self._add_list(node.waits)
                self._add_list(queue for queue, _ in node.posts)
                self._add_list(delay for _, delay in node.posts)


def encode_share(share: Share, variables: Mapping[str, int]) -> array[float]:
    numbers = [len(share.parts)]
    for items, total in share.parts:
        numbers += [total, len(items)]
        for item in items:
            numbers.append(len(item))
            for task in item:
                names = [name for name in task if name in variables]
                numbers += [len(names), *map(variables.__getitem__, names)]
                numbers += map(task.__getitem__, names)
    return array("d", numbers)
