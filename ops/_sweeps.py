"""Row operators that are written once for whole rows and for rows in chunks.

An operator makes *sweeps* over its rows. Where a slot holds whole rows, every sweep sees the same
piece, which is loaded once. Where it does not, each sweep is a loop that loads the chunks afresh.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from tiler import describe as d

from ._rows import STAT_LANES, RowSplit

Op = d.Op
PART_COLS = 1024
"""Cores that share a row take a multiple of so many columns."""


class Piece:
    """Some rows and columns. Its views take in the padding after each row."""

    def __init__(self, split: RowSplit, rows: d.Range, cols: d.Range) -> None:
        self.rows, self.cols, self._split = rows, cols, split
        self._held: dict[d.Buffer, d.View] = {}

    def take(self, queue: d.Buffer) -> d.View:
        """Its place in the queue's next slot."""
        return self._split.lay_out(queue.tile(), self.rows, self.cols)

    def hold(self, queue: d.Buffer) -> d.View:
        """As `take`, but the same slot each time."""
        if queue not in self._held:
            self._held[queue] = self.take(queue)
        return self._held[queue]

    def inside(self, scratch: d.Buffer) -> d.View:
        """Its place in a buffer that stays with the vector unit."""
        return self._split.lay_out(scratch.slot(), self.rows, self.cols)

    def trim(self, view: d.View) -> d.View:
        """Without the padding, which a row's statistics must not see."""
        return view[:, : self.cols.size]


class SweepKernel(RowSplit, ABC):
    """Instructions are gathered with `do`, and issued as one chain before the next copy or loop."""

    structure = ""
    """What the kernel's writer must know, besides how the rows are cut."""
    sweeps = 1
    """How often a row in chunks is read."""
    has_statistics = True
    """If not, its elements are independent, and cores that would be idle share the rows."""
    stores_statistics = False
    is_row_by_row = False
    """Whether each row of a tile takes instructions of its own."""

    def __init__(self, k: d.Builder, unit: int, width: d.Expr | None = None) -> None:
        """`width` is the length of an output row, if that is not `cols`."""
        self.width = k.size("cols") if width is None else d.let("width", width)
        super().__init__(k, unit)
        k.add_habit(k.chip.overheads.fused_start_us)
        self.is_whole = True
        """Which of the two paths is being described."""
        self._chain: list[Op] = []
        self._weights: dict[d.Tensor, d.Buffer] = {}
        self._kept: dict[d.Tensor, d.View] = {}
        self._stats: dict[str, d.Buffer] = {}
        self._rows_at_once: d.Value = 1
        self._piece: Piece

    @abstractmethod
    def compute(self, rows: d.Range) -> None:
        """The steps for a tile of whole rows, or for one row in chunks."""

    # The tiling

    def split_work(self) -> None:
        k, width = self.k, self.width
        self.cores = k.core_param()
        self.pitch = d.let("pitch", d.align_up(width, self.unit))
        self.deal_rows(self.cores)
        self.axes, self.own_cols = [self.runs], d.Range(d.as_expr(0), width)
        k.kernel.block_dim = self.runs.count
        if not self.has_statistics:
            sharers = d.maximum(self.cores // self.runs.count, 1)
            self.part = d.let("part", d.align_up(d.ceil_div(width, sharers), PART_COLS))
            parts = k.tiles(width, self.part)
            self.axes, self.own_cols = [self.runs, parts], parts.range
            self.pitch = d.let("part_pitch", d.minimum(self.pitch, self.part))
            k.kernel.block_dim = self.runs.count * parts.count
        self.choose_tile()

    def deal_rows(self, ways: d.Expr) -> None:
        # An unpadded copy writes whole blocks, so there a core's rows must end on one.
        self.unpadded, rounding = d.as_expr(False), d.as_expr(1)
        if not self.k.chip.padded_copy:
            ragged = self.width % self.unit > 0
            self.unpadded = ragged | self.stores_statistics
            rounding = d.where(ragged, self.unit, STAT_LANES if self.stores_statistics else 1)
        self.share = d.let("share", d.align_up(d.ceil_div(self.rows, ways), rounding))
        self.runs = self.k.tiles(self.rows, self.share)

    # Storage

    def declare_input(self, name: str, dtype: d.DType | None = None) -> d.Tensor:
        """One of `rows` × `cols`."""
        between = self.cores * self.cols * 4 * self.k.dtype.size
        reread = d.Reuse(between, d.where(self.whole, 1, self.sweeps))
        return self.k.tensor(name, "input", dtype or self.k.dtype, (self.rows, self.cols), [reread])

    def declare_queue(self, name: str, dtype: d.DType | None = None) -> d.Buffer:
        return self.k.buffer(name, "ub", dtype or self.k.dtype, (self.tile,), self.depth)

    def declare_weights(
        self, name: str, dtype: d.DType | None = None, widened: bool = False
    ) -> d.Tensor:
        """A row that all rows share. With whole rows it is loaded once, and if `widened`, cast to
        fp32 in its slot."""
        dtype = dtype or self.k.dtype
        tensor = self.k.tensor(name, "input", dtype, (self.width,), stored=True)
        length, slots = d.minimum(self.pitch, self.tile), d.where(self.whole, 1, self.depth)
        kind = d.FP32 if widened else dtype
        self._weights[tensor] = self.k.buffer(name, "ub", kind, (length,), slots)
        return tensor

    @cached_property
    def work(self) -> d.Buffer:
        """For a piece's values in fp32. Like `spare`, it takes room only if it is used."""
        return self.k.buffer("fp32 work", "ub", d.FP32, (self.tile,))

    @cached_property
    def spare(self) -> d.Buffer:
        """For as many more, within one chain of instructions."""
        return self.k.temporary("fp32 spare", d.FP32, (self.tile,))

    @cached_property
    def row_values(self) -> d.Buffer:
        """A queue for one value of each row, on its way to or from a tensor."""
        return self.k.buffer("row values", "ub", d.FP32, (self.tile_rows, 1), 2)

    def stat(self, name: str, rows: d.Range) -> d.View:
        """One value for each row, at the start of a 32 B block."""
        return self._find_blocks(name, rows)[:, :1]

    def _find_blocks(self, name: str, rows: d.Range) -> d.View:
        if name not in self._stats:
            self._stats[name] = self.k.buffer(name, "ub", d.FP32, (self.tile_rows, STAT_LANES))
        return self._stats[name].slot()[: rows.size]

    # Steps

    def do(self, *ops: Op) -> None:
        self._chain += ops

    def issue(self) -> None:
        if self._chain:
            is_repeated = self.is_row_by_row and self.is_whole
            self.k.vector(*self._chain, issues=self._rows_at_once if is_repeated else None)
            self._chain = []

    def move(self, source: d.View, target: d.View, joined: d.Expr | None = None) -> None:
        self.issue()
        self.k.move(source, target, joined=joined)

    def load(self, tensor: d.Tensor | d.View, piece: Piece, view: d.View) -> d.View:
        """Gives the view that it fills. A 16-bit tensor that goes into a slot for fp32 lands in
        the slot's upper half, and is widened there."""
        source = tensor[piece.rows, piece.cols]
        self.move(source, piece.trim(view), joined=self.pitch.eq(self.cols))
        if view.dtype is not source.dtype:
            self.do(Op("cast", view, view))
        return view

    def load_columns(self, tensor: d.Tensor, cols: d.Range, queue: d.Buffer) -> d.View:
        """As `load`, for a row that all rows share."""
        view = queue.tile()[: d.align_up(cols.size, self.unit)]
        self.move(tensor[cols], view[: cols.size])
        if view.dtype is not tensor.dtype:
            self.do(Op("cast", view, view))
        return view

    def fetch_weights(self, tensor: d.Tensor, cols: d.Range) -> d.View:
        """Of a tensor from `declare_weights`."""
        if self.is_whole:
            return self._kept[tensor]
        return self.load_columns(tensor, cols, self._weights[tensor])

    def store(self, view: d.View, piece: Piece, tensor: d.Tensor) -> None:
        target = tensor[piece.rows, piece.cols]
        self.move(piece.trim(view), target, joined=self.pitch.eq(self.width))

    def store_stat(self, stat: d.View, rows: d.Range, tensor: d.Tensor) -> None:
        packed = self.row_values.tile()[: rows.size]
        self.do(Op("copy", packed, stat))
        self.move(packed[:, 0], tensor[rows])

    def widen(self, view: d.View, piece: Piece) -> d.View:
        """A piece or a shared row in fp32: where it is, or else in `spare`."""
        if view.dtype is d.FP32:
            return view
        wide = piece.inside(self.spare)
        wide = wide if len(view.shape) == 2 else wide[0]
        self.do(Op("cast", wide, view))
        return wide

    def spread(self, name: str, rows: d.Range) -> d.View:
        """A statistic, made ready to be the operand of an instruction on its rows."""
        self.do(Op("broadcast", self._find_blocks(name, rows), self.stat(name, rows)))
        return self.stat(name, rows)

    def reduce(self, opcode: str, name: str, piece: Piece, *operands: d.View) -> None:
        """Takes the piece into a statistic: its sum or its maximum. The first operand is spoilt,
        unless a second gives room for scratch."""
        stat, trimmed = self.stat(name, piece.rows), map(piece.trim, operands)
        if self.is_whole:
            self.do(Op(opcode, stat, *trimmed))
            return
        own = self._find_blocks(name, piece.rows)[:, 1:2]
        self.do(Op(opcode, own, *trimmed), Op("max" if "max" in opcode else "add", stat, stat, own))

    def invert_root(self, name: str, rows: d.Range, epsilon: float) -> d.View:
        """Turns a sum of squares into one over the root of their mean."""
        stat = self.stat(name, rows)
        self.do(
            Op("muls", stat, stat, 1 / self.cols),
            Op("adds", stat, stat, epsilon),
            Op("sqrt", stat, stat),
            Op("div", stat, 1, stat),
        )
        return self.spread(name, rows)

    # Loops

    @contextmanager
    def sweep(self, rows: d.Range, finds: str = "") -> Iterator[Piece]:
        """One pass over the rows. `finds` names the statistic that it adds to, from 0."""
        if self.is_whole:
            yield self._piece
            return
        if finds:
            self.do(Op("copy", self.stat(finds, rows), 0))
        with self.cut(self.own_cols, self.tile) as chunk:
            yield Piece(self, rows, chunk)

    @contextmanager
    def cut(self, whole: d.Range | d.Axis, tile: d.Value) -> Iterator[d.Range]:
        self.issue()
        with self.k.cut(whole, tile) as some:
            yield some
            self.issue()

    def describe(self) -> None:
        with self.k.phase(*self.axes, cores=self.cores, when=self.whole):
            for tensor, queue in self._weights.items():
                self._kept[tensor] = self.load_columns(tensor, self.own_cols, queue)
            self.describe_whole_rows()
        self.is_whole = False
        with self.k.phase(*self.axes, cores=self.cores, when=~self.whole):
            self.describe_chunks()
        self.declare_tiling_data()

    def describe_whole_rows(self) -> None:
        with self.cut(self.runs, self.tile_rows) as rows:
            self._piece, self._rows_at_once = Piece(self, rows, self.own_cols), rows.size
            self.compute(rows)

    def describe_chunks(self) -> None:
        with self.cut(self.runs, 1) as row:
            self.compute(row)

    def declare_tiling_data(self) -> None:
        k = self.k
        cols = self.width if self.has_statistics else d.minimum(self.width, self.part)
        self.declare_split(cols, self.sweeps)
        if not self.has_statistics:
            parts = self.axes[1].count
            k.figures(parts=parts)
            k.note(parts > 1, "rows in parts: {parts} cores share each")
            k.kernel.structure += " Core i takes part i % parts of the rows of run i / parts."
            k.fields(
                "uint32_t",
                parts=(parts, "cores that share a row"),
                colsPerPart=(cols, "columns for each of those"),
            )
        k.kernel.structure = f"{k.kernel.structure} {self.structure}".strip()
