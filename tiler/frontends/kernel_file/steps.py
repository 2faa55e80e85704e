"""Reads a kernel file's `work` and `steps`, which make it a kernel that can be timed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from tiler.checks import declared
from tiler.checks.bounds import at_every_end, check_views
from tiler.checks.limits import within
from tiler.frontends.kernel_file.formula import Term
from tiler.frontends.kernel_file.parts import Keys, Parts
from tiler.inputs.entries import flag, items, keyed, pairs
from tiler.ir.builder import Builder
from tiler.ir.check import Check
from tiler.ir.errors import InputError, unknown
from tiler.ir.expr import (
    Expr,
    as_expr,
    ceil_div,
    each,
    let,
    maximum,
    minimum,
    product,
    walk,
    where,
)
from tiler.ir.given import Given, name_key
from tiler.ir.kernel import Kernel, Param
from tiler.ir.program import Axis, Buffer, Instruction, Place, Reuse, Tensor, Tile, memory_of
from tiler.ir.views import Range, View
from tiler.sim.wiring import Wiring

WORK_KEYS = ("cores", "split", "repeat", "flops")
STEP_KEYS = {
    "for": ("for", "in", "by", "do"),
    "copy": ("copy", "to", "elements", "rows", "pitch", "padded", "atomic", "at"),
    "vector": ("vector", "on", "elements", "rows"),
    "cube": ("cube", "on"),
}
ALIASES = {
    **dict.fromkeys(("sub", "max", "min"), "add"),
    **dict.fromkeys(("adds", "muls", "maxs", "mins", "relu", "abs", "duplicate"), "scalar"),
    **{"log": "ln", "rsqrt": "sqrt", "brcb": "broadcast"},
}
MAX_NESTING = 6
"""Axes of the split and loops together."""
MAX_STEPS = 200
_ALWAYS = 1 << 30


class Steps:
    def __init__(self, k: Builder, parts: Parts) -> None:
        self.k, self.parts, self.scope = k, parts, parts.scope
        self.tiles: dict[Buffer, Tile] = {}
        """Each buffer's slot that is in use."""
        self.stored: set[Buffer] = set()
        """Those whose slot has been copied out."""
        self.entered: dict[Buffer, tuple[int, int]] = {}
        """How many loops were open where a slot was first used, and where it was last."""
        self.axes: list[Axis] = []
        self.pieces: dict[str, Range] = {}
        """The current tile of each open axis and loop, by name."""
        self.count = 0

    def read(self, keys: Keys) -> None:
        k, number = self.k, self.parts.number
        if "work" not in keys or "steps" not in keys:
            place = keys.get("work", keys.get("steps", Given("", ""))).place
            raise InputError(f"{place}: `work` and `steps` go together. Add the other.")
        work = keyed(keys["work"], WORK_KEYS, ("split",))
        steps = list(_all_steps(keys["steps"]))
        written = {str(step["to"].value) for step in steps if "to" in step}
        for name, tensor in self.parts.tensors.items():
            # Nothing says in what order it is read, so it hits L2 only if all of it fits.
            self.parts.tensors[name] = k.tensor(
                name,
                "output" if name in written else "input",
                tensor.dtype,
                tensor.shape,
                [Reuse(tensor.bytes, _ALWAYS)],
            )

        on_cube = any("cube" in step for step in steps)
        cores = k.cube_cores if on_cube else k.vector_cores
        if "cores" in work:
            cores = minimum(self.positive(work["cores"]), cores)
        copies = self.positive(work["repeat"]) if "repeat" in work else as_expr(1)
        axes = self.axes
        for given in pairs(work["split"]):
            entry = keyed(given, ("total", "tile"), ("total", "tile"))
            extent, tile = self.positive(entry["total"]), self.positive(entry["tile"])
            if any(axis.size.value in extent.names | tile.names for axis in axes):
                raise InputError(f"{given.place}: one axis of the split cannot depend on another.")
            axes.append(k.tiles(extent, tile))
            self.open(given.name, given.place, axes[-1].range)
        if not axes:
            raise InputError(
                f"{work['split'].place}: name an axis, as in: {{mine: {{total: n, tile: 4k}}}}"
            )
        with k.phase(*axes, cores=cores, copies=copies):
            self.body(keys["steps"])
        for given in pairs(work["split"]):
            self.close(given.name)
        k.kernel.checks += check_views(k.kernel)
        k.kernel.block_dim = k.kernel.phases[0].used_cores
        self.scope.terms["block_dim"] = Term(let("block_dim", k.kernel.block_dim))
        if "flops" in work and on_cube:
            k.kernel.flops = 1.0 * number(work["flops"])
        try:
            Wiring(k.kernel.phases[0], k.chip)
        except ValueError as error:
            raise InputError(
                f"{keys['steps'].place}: {error}. Give each use its own buffer."
            ) from None

    def open(self, name: str, place: str, piece: Range) -> None:
        if not name.isidentifier() or name in self.scope.terms:
            raise InputError(f"{place}: {name!r} is taken or is no name. Choose another.")
        if len(self.pieces) == MAX_NESTING:
            raise InputError(f"{place}: axes and loops may be nested at most {MAX_NESTING} deep.")
        self.scope.terms[name] = Term(let(name, piece.size))
        self.pieces[name] = piece

    def close(self, name: str) -> None:
        del self.scope.terms[name], self.pieces[name]

    def find_start(self, name: str, place: str) -> Expr:
        """`start(name)`: where the current tile of an axis or a loop begins."""
        if name == "repeat" and name not in self.pieces:
            return self.k.kernel.phases[0].copy
        if name not in self.pieces:
            raise unknown("axis or loop", name, (*self.pieces, "repeat"), place)
        return self.pieces[name].start

    def locate(
        self, at: Given, tensor: Tensor, rows: Expr, length: Expr, pitch: Expr | None
    ) -> View:
        """The part of a tensor that a copy moves. `at` is its first element: one number, or one
        for each axis."""
        self.scope.queries["start"] = self.find_start
        corner = [self.number(each) for each in items(at)]
        del self.scope.queries["start"]
        if len(corner) == 1 and pitch is None:
            return tensor.folded(len(tensor.shape))[Range(corner[0], rows * length)]
        if len(corner) != len(tensor.shape) or len(corner) == 1:
            raise InputError(
                f"{at.place}: `at` takes an index for each of the {len(tensor.shape)} axes of "
                f"{tensor.name}, or one element number if the copy has no `pitch`. To copy rows "
                "with a pitch, give the tensor an axis for them."
            )
        row = tensor.shape[-1]
        is_true = (length if pitch is None else pitch).eq(row) | rows.eq(1)
        message = f"the rows of {tensor.name} are {row} elements apart"
        self.check([declared.check_condition(is_true, f"pitch == {row}", message, at.place)])
        return tensor[(*corner[:-2], Range(corner[-2], rows), Range(corner[-1], length))]

    def number(self, given: Given) -> Expr:
        """The checks that its divisions call for are made at every size of the tiles around it."""
        checks = self.k.kernel.checks
        before = len(checks)
        value = self.parts.number(given)
        checks[before:] = self.at_every_size(checks[before:])
        return value

    def positive(self, given: Given) -> Expr:
        value = self.number(given)
        self.check([within("limit", f"`{given.name}`", value, 1, None, given.place)])
        return maximum(value, 1)

    def check(self, checks: Iterable[Check]) -> None:
        self.k.kernel.checks += self.at_every_size(checks)

    def at_every_size(self, checks: Iterable[Check]) -> list[Check]:
        """With each tile around it whole, and as the last one."""
        levels = self.k.list_levels() if self.k.kernel.phases else self.axes
        return [each for check in checks for each in at_every_end(check, levels)]

    def body(self, given: Given) -> None:
        for item in items(given, "a step"):
            kind, entry = _step(item)
            self.count += 1
            if self.count > MAX_STEPS:
                raise InputError(f"{item.place}: a kernel may have at most {MAX_STEPS} steps.")
            (self.loop if kind == "for" else getattr(self, kind))(entry)

    def loop(self, entry: Keys) -> None:
        extent, tile, name = self.positive(entry["in"]), self.positive(entry["by"]), entry["for"]
        with self.k.cut(extent, tile) as piece:
            self.open(str(name.value), name.place, piece)
            self.body(entry["do"])
        self.close(str(name.value))
        depth = len(self.pieces)
        self.entered = {b: (min(a, depth), min(z, depth)) for b, (a, z) in self.entered.items()}

    def tile(self, given: Given, filled: bool = False) -> Tile:
        """A copy into a buffer takes its next slot, and so does work on one that was copied out."""
        buffer, depth = self.parts.named_buffer(given), len(self.pieces)
        if filled or buffer not in self.tiles or buffer in self.stored:
            first, last = self.entered.get(buffer, (0, 0))
            if first < last:
                raise InputError(
                    f"{given.place}: {buffer.name} is refilled in a loop that uses what it held "
                    "before the loop. Give each use its own buffer."
                )
            self.tiles[buffer], self.entered[buffer] = buffer.tile(), (depth, depth)
            self.stored.discard(buffer)
            self.check(
                [within("limit", f"the count of {buffer.name}", buffer.count, 1, None, given.place)]
            )
        self.entered[buffer] = (self.entered[buffer][0], depth)
        return self.tiles[buffer]

    def copy(self, entry: Keys) -> None:
        tensors, place = self.parts.tensors, entry["copy"].place
        for named in (entry["copy"], entry["to"]):
            if str(named.value) not in (*tensors, *self.parts.buffer_names):
                raise unknown(
                    "tensor or buffer",
                    named.value,
                    (*tensors, *self.parts.buffer_names),
                    named.place,
                )
        source: Place | None = tensors.get(str(entry["copy"].value))
        if source is None:
            self.stored.discard(buffer := self.parts.named_buffer(entry["copy"]))
            source = self.tile(entry["copy"])
            self.stored.add(buffer)
        target = tensors.get(str(entry["to"].value)) or self.tile(entry["to"], filled=True)
        route, chip = (memory_of(source), memory_of(target)), self.k.chip
        if not chip.has_path(*route):
            raise InputError(f"{place}: {chip.name} cannot copy from {route[0]} to {route[1]}.")
        ends = [end.buffer if isinstance(end, Tile) else end for end in (source, target)]
        if ends[0].dtype.size != ends[1].dtype.size and route[0] != "l0c":
            raise InputError(
                f"{place}: {ends[0].name} is {ends[0].dtype} and {ends[1].name} is "
                f"{ends[1].dtype}, but a copy does not convert."
            )
        atomic = flag(entry, "atomic")
        if atomic and (route[1] != "gm" or ends[1].dtype.name not in chip.atomic_dtypes):
            usable = ", ".join(chip.atomic_dtypes)
            raise InputError(f"{place}: {chip.name} adds atomically only to tensors of {usable}.")
        length, rows = self.positive(entry["elements"]), self.rows(entry)
        strides = [self.positive(entry["pitch"])] if "pitch" in entry else []
        for pitch in strides:
            overlap, fix = where(rows > 1, length - pitch, 0), "make `pitch` at least `elements`"
            self.check([within("limit", "the overlap of the rows", overlap, None, 0, place, fix)])
        self.k.copy(source, target, rows, length, strides, atomic=atomic)
        zero, padded = as_expr(0), flag(entry, "padded") if "padded" in entry else chip.padded_copy
        views = []
        for end in (source, target):
            if isinstance(end, Tensor) and "at" in entry:
                views.append(self.locate(entry["at"], end, rows, length, next(iter(strides), None)))
            elif isinstance(end, Tile) and end.buffer.memory == "ub" and "gm" in route:
                count, each = (rows, length) if strides else (as_expr(1), rows * length)
                copy = declared.Transfer(
                    end.buffer, each, count, padded, zero, None, None, zero, None, place
                )
                self.check(declared.transfer(self.k.kernel, copy))
            elif isinstance(end, Tile):
                views.append(_take(end, rows * length))
        if "at" in entry and "gm" not in route:
            raise InputError(
                f"{entry['at'].place}: `at` is a place in a tensor, and this copy has none."
            )
        self.k.touch(views, place)

    def vector(self, entry: Keys) -> None:
        tiles = [self.tile(name) for name in items(entry["on"])]
        length, rows = self.positive(entry["elements"]), self.rows(entry)
        self.expect(entry["on"], tiles, ["ub"] * max(len(tiles), 1), "buffers in UB")
        size, known = max(tile.buffer.dtype.size for tile in tiles), self.k.chip.vector.cycles
        work = []
        for given in items(entry["vector"]):
            name = ALIASES.get(name_key(given.value), name_key(given.value))
            if name not in known:
                raise unknown("instruction", given.value, (*known, *ALIASES), given.place)
            work.append(Instruction(name, length, rows, size))
        if not work:
            raise InputError(f"{entry['vector'].place}: vector is empty. Name an instruction.")
        self.computable(tiles, any(each.name == "cast" for each in work), entry["on"].place)
        self.k.compute(tiles, *work)
        self.k.touch([_take(tile, rows * length) for tile in tiles], entry["vector"].place)

    def computable(self, tiles: list[Tile], casts: bool, place: str) -> None:
        chip = self.k.chip
        for buffer in (tile.buffer for tile in tiles):
            name, unit = buffer.dtype.name, f"the vector unit of {chip.name}"
            # Masks and offsets are unsigned whatever the chip computes in.
            if name not in chip.vector.dtypes and not name.startswith(("uint", "bool", "fp8")):
                raise InputError(
                    f"{place}: {buffer.name} is {name}, which {unit} lacks. "
                    f"Choose from: {', '.join(chip.vector.dtypes)}."
                )
            if name in chip.vector.cast_only and not casts:
                raise InputError(
                    f"{place}: {buffer.name} is {name}, which {unit} can only cast. "
                    "Add `cast` steps, and compute in an fp32 buffer."
                )

    def cube(self, entry: Keys) -> None:
        tiles, place = [self.tile(name) for name in items(entry["on"])], entry["cube"].place
        self.expect(entry["on"], tiles, ["l0a", "l0b", "l0c"], "three buffers, in L0A, L0B and L0C")
        sides = [self.positive(side) for side in items(entry["cube"], "cube")]
        if len(sides) != 3:
            raise InputError(f"{place}: cube takes three sizes: [m, n, k].")
        m, n, depth = sides
        self.k.kernel.dtype = dtype = tiles[0].buffer.dtype
        if dtype.name not in self.k.chip.cube.cycles:
            raise InputError(f"{place}: the cube unit of {self.k.chip.name} has no {dtype}.")
        rows, cols, unit = ceil_div(m, 16) * 16, ceil_div(n, 16) * 16, 32 // dtype.size
        inner = ceil_div(depth, unit) * unit
        self.k.mmad(tiles, m, n, depth)
        self.k.touch(list(map(_take, tiles, (rows * inner, inner * cols, rows * cols))), place)

    def rows(self, entry: Keys) -> Expr:
        return self.positive(entry["rows"]) if "rows" in entry else as_expr(1)

    def expect(self, given: Given, tiles: list[Tile], memories: list[str], what: str) -> None:
        if [tile.buffer.memory for tile in tiles] != memories:
            raise InputError(f"{given.place}: `on` must list {what}.")


def _take(tile: Tile, elements: Expr) -> View:
    """The first elements of a slot."""
    return tile.shaped(product(tile.buffer.shape))[:elements]


def _step(item: Given) -> tuple[str, Keys]:
    names = [name_key(entry.name) for entry in pairs(item, "keys such as `copy`")]
    kind = next((name for name in names if name in STEP_KEYS), None)
    if kind is None:
        raise InputError(f"{item.place}: a step needs one of: {', '.join(STEP_KEYS)}.")
    optional = ("rows", "pitch", "padded", "atomic", "at")
    return kind, keyed(
        item, STEP_KEYS[kind], [key for key in STEP_KEYS[kind] if key not in optional]
    )


def _all_steps(given: Given) -> Iterator[Keys]:
    if not given.value:
        raise InputError(f"{given.place}: {given.name} is empty. List a step.")
    for item in items(given, "a step"):
        _, entry = _step(item)
        yield from _all_steps(entry["do"]) if "do" in entry else (entry,)


def _useful(param: Param, cores: Expr) -> tuple[Expr, ...]:
    """Of the values that all give the same number of cores, the least."""
    if cores.names != {param.name} or len(param.listed) > MAX_STEPS:
        return param.choices
    return (each({cores.at({param.name: v}): v for v in reversed(param.listed)}.values()),)


def assign_roles(kernel: Kernel) -> None:
    """A free parameter is a depth if it only counts slots, and a split if it sizes no buffer."""
    sizes = {name for buffer in kernel.buffers for name in buffer.bytes.names}
    counts = {name for buffer in kernel.buffers for name in buffer.count.names}
    phase = kernel.phases[0]
    shaping = Wiring(phase, kernel.chip).body.names
    dealt = {node.value for node in walk([phase.tasks, phase.cores]) if node.op == "var"}
    for index, param in enumerate(kernel.params):
        if param.name in counts - sizes - dealt - {*shaping}:
            choices = tuple(map(as_expr, param.listed[:64]))
            kernel.params[index] = replace(param, role="depth", choices=choices)
        elif param.name not in sizes:
            kernel.params[index] = replace(param, role="split", choices=_useful(param, phase.cores))
    kernel.params.sort(key=lambda param: not param.outer)
