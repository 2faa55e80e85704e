"""Calls the compiled twin of `pieces.py`, which the install builds if it finds a C++ compiler.

The two give the same results, so a plan does not depend on which one ran.
"""

from __future__ import annotations

import ctypes
import weakref
from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

from tiler.ir.tape import Tape
from tiler.sim.pieces import Share
from tiler.sim.wiring import Nest, Routine, Wiring

FORMAT = 1
"""Of the numbers that pass. A checkout's library may be older than its Python."""
OPERATIONS = (
    *("+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==", "!=", "and", "or", "shown"),
    *("min", "max", "ceil", "ceil_div", "align_up", "align_down", "low_bit", "where", "nonzero"),
)
_CODES = {name: code for code, name in enumerate(OPERATIONS)}


class UnsuitedError(Exception):
    """There is no library, or the kernel needs what only Python's numbers can do."""


@cache
def load_library() -> ctypes.CDLL | None:
    spec = find_spec("tiler.sim._pieces")
    try:
        library = ctypes.CDLL(spec.origin) if spec else None
    except OSError:
        return None
    if library is None or library.tiler_format() != FORMAT:
        return None
    library.tiler_open.restype = ctypes.c_void_p
    library.tiler_open.argtypes = library.tiler_close.argtypes = [ctypes.c_void_p]
    library.tiler_run_core.argtypes = [ctypes.c_void_p] * 4
    return library


class _Encoding:
    """A wiring as numbers, in the order that `cpp/pieces.cpp` reads them."""

    def __init__(self, wiring: Wiring) -> None:
        self.variables: dict[str, int] = {}
        self._numbers: list[float] = []
        self._add_list(queue.waiter for queue in wiring.queues)
        self._add_tape(wiring.slots)
        self._add_routine(wiring.body)
        self.numbers = array("d", [len(wiring.pipes), len(self.variables), *self._numbers])

    def _number_variable(self, name: str) -> int:
        return self.variables.setdefault(name, len(self.variables))

    def _add_list(self, numbers: Iterable[float]) -> None:
        listed = list(numbers)
        self._numbers += [len(listed), *listed]

    def _add_tape(self, tape: Tape) -> None:
        start, inputs, code, outputs = tape.export()
        if not all(op in _CODES for _, op, _ in code):
            raise UnsuitedError
        self._add_list(value if isinstance(value, int | float) else 0 for value in start)
        self._add_list(slot for slot, _ in inputs)
        self._add_list(self._number_variable(name) for _, name in inputs)
        self._add_list(n for slot, op, args in code for n in (slot, _CODES[op], *args, 0, 0)[:5])
        self._add_list(outputs)

    def _add_routine(self, routine: Routine) -> None:
        self._add_list(map(self._number_variable, routine.names))
        self._add_tape(routine.cycles)
        self._numbers.append(len(routine.nodes))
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


_encode = lru_cache(maxsize=256)(_Encoding)


def _locate(numbers: array[float]) -> int:
    return numbers.buffer_info()[0]


class CompiledPieces:
    def __init__(self, wiring: Wiring) -> None:
        library = load_library()
        if library is None:
            raise UnsuitedError
        encoding = _encode(wiring)
        self._run, self._variables = library.tiler_run_core, encoding.variables
        self._handle = library.tiler_open(_locate(encoding.numbers))
        weakref.finalize(self, library.tiler_close, self._handle)
        self._results = array("d", [0] * (2 + 2 * len(wiring.pipes)))
        self._shares: dict[Share, array[float]] = {}
        self.effort = 0

    def run_core(self, values: Mapping[str, Any], share: Share) -> tuple[float, Sequence[float]]:
        """As that of `Pieces`."""
        if share not in self._shares:
            self._shares[share] = self._encode_share(share)
        numbers = array("d", [values.get(name, 0) for name in self._variables])
        arrays = (numbers, self._shares[share], self._results)
        if not self._run(self._handle, *map(_locate, arrays)):
            raise UnsuitedError
        end, lowered, *work = self._results
        self.effort = int(lowered)
        return end, work

    def _encode_share(self, share: Share) -> array[float]:
        numbers = [len(share.parts)]
        for items, total in share.parts:
            numbers += [total, len(items)]
            for item in items:
                numbers.append(len(item))
                for task in item:
                    names = [name for name in task if name in self._variables]
                    numbers += [len(names), *map(self._variables.__getitem__, names)]
                    numbers += map(task.__getitem__, names)
        return array("d", numbers)
