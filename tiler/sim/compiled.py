"""Calls the compiled twins of `pieces`, `sums`, `bound` and `Tape`.

The install builds them if it finds a C++ compiler. They give the same results as Python, so a plan
does not depend on which one ran. Where they cannot, each call raises UnsuitedError.
"""

from __future__ import annotations

import ctypes
import weakref
from array import array
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from tiler.ir.program import Tensor
from tiler.ir.tape import Tape
from tiler.sim.encoding import Encoding, UnsuitedError, encode_share
from tiler.sim.pieces import Share
from tiler.sim.sums import Values
from tiler.sim.wiring import Wiring

FORMAT = 2
"""Of the numbers that pass. A checkout's library may be older than its Python."""


@cache
def load_library() -> ctypes.CDLL | None:
    """Its calls hold Python's lock, since a tape keeps its working values."""
    spec = find_spec("tiler.sim._pieces")
    try:
        library = ctypes.PyDLL(spec.origin) if spec else None
    except OSError:
        return None
    if library is None or library.tiler_format() != FORMAT:
        return None
    pointer = ctypes.c_void_p
    for kind in ("tape", "wiring", "pieces"):
        opener, closer = (getattr(library, f"tiler_{verb}_{kind}") for verb in ("open", "close"))
        opener.restype, opener.argtypes, closer.argtypes = pointer, [pointer], [pointer]
    for name in ("run_tape", "sum_traffic", "sum_busy", "find_longest_paths"):
        getattr(library, f"tiler_{name}").argtypes = [pointer] * 3
    library.tiler_run_core.argtypes = [pointer] * 4
    return library


class _Twin:
    """A tape or a wiring, within the library."""

    def __init__(self, library: ctypes.CDLL, source: Tape | Wiring) -> None:
        encoding, kind = Encoding(source), "tape" if isinstance(source, Tape) else "wiring"
        self.library, self.variables, self.tensors = library, encoding.variables, encoding.tensors
        self.handle = getattr(library, f"tiler_open_{kind}")(_locate(encoding.numbers))
        _close_with(self, getattr(library, f"tiler_close_{kind}"), self.handle)

    def fill_table(self, name: str, rows: int, length: int, counts: Any, values: Values) -> Any:
        """Calls a function that takes what `cpp/tasks.h` describes."""
        columns = [counts, *[values.get(name, 0) for name in self.variables]]
        sizes = [length, len(columns), *[getattr(column, "size", 1) for column in columns]]
        numbers = np.concatenate([sizes, *columns], axis=None, dtype=float, casting="unsafe")
        table = np.zeros((rows, length))
        function = getattr(self.library, name)
        if table.size and not function(self.handle, _locate(numbers), _locate(table)):
            raise UnsuitedError
        return table


@lru_cache(maxsize=512)
def _make_twin(library: ctypes.CDLL | None, source: Tape | Wiring) -> _Twin | None:
    try:
        return _Twin(library, source) if library else None
    except UnsuitedError:
        return None


def _find_twin(source: Tape | Wiring) -> _Twin:
    twin = _make_twin(load_library(), source)
    if twin is None:
        raise UnsuitedError
    return twin


def _close_with(owner: object, close: Any, handle: int) -> None:
    weakref.finalize(owner, close, handle).atexit = False


def _locate(numbers: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(numbers))


def run_tape(tape: Tape, values: Values, length: int) -> Any:
    return _find_twin(tape).fill_table("tiler_run_tape", tape.outputs, length, 1, values)


def sum_traffic(wiring: Wiring, counts: Any, values: Values) -> dict[Tensor, Any]:
    twin, length = _find_twin(wiring), counts.shape[1]
    table = twin.fill_table("tiler_sum_traffic", len(twin.tensors), length, counts, values)
    return dict(zip(twin.tensors, table, strict=True))


def sum_busy(wiring: Wiring, counts: Any, values: Values) -> Any:
    rows, length = len(wiring.pipes), counts.shape[1]
    return _find_twin(wiring).fill_table("tiler_sum_busy", rows, length, counts, values)


def find_longest_path(wiring: Wiring, counts: Any, values: Values) -> Any:
    twin, length = _find_twin(wiring), counts.shape[1]
    return twin.fill_table("tiler_find_longest_paths", 1, length, counts, values)[0]


class CompiledPieces:
    def __init__(self, wiring: Wiring) -> None:
        self._twin = twin = _find_twin(wiring)
        self._handle = twin.library.tiler_open_pieces(twin.handle)
        _close_with(self, twin.library.tiler_close_pieces, self._handle)
        self._results = array("d", [0] * (2 + 2 * len(wiring.pipes)))
        self._shares: dict[Share, array[float]] = {}
        self.effort = 0

    def run_core(self, values: Mapping[str, Any], share: Share) -> tuple[float, Sequence[float]]:
        """As that of `Pieces`."""
        twin = self._twin
        if share not in self._shares:
            self._shares[share] = encode_share(share, twin.variables)
        numbers = array("d", [values.get(name, 0) for name in twin.variables] or [0])
        arrays = (numbers, self._shares[share], self._results)
        if not twin.library.tiler_run_core(self._handle, *map(_locate, arrays)):
            raise UnsuitedError
        end, lowered, *work = self._results
        self.effort = int(lowered)
        return end, work
