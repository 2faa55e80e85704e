"""The kernel of embedding-grad."""

from typing import Any

import numpy as np

from tiler import describe as d

ATOMIC, MERGE = range(2)
INDEX_UNIT = 8
"""Indices in a 32 B block."""
COLUMN_UNIT = 16
CERTAIN = 1 << 16
"""A probability of 1."""
WINDOW = 64
"""A file's collisions are counted among this many neighbours."""
MOST_INDICES = 1 << 27

VOCAB = d.Size("vocab", "rows of the table")

Op = d.Op


def describe(k: d.Builder) -> None:
    EmbeddingGrad(k).describe()


class EmbeddingGrad:
    def __init__(self, k: d.Builder) -> None:
        self.k = k
        self.count, self.vocab, self.dim = map(k.size, ("indices", "vocab", "dim"))
        # Indices that collide cannot all be distinct: a spread given alone is their number too.
        unique = d.where(k.size("unique") < self.count, k.size("unique"), k.size("spread"))
        self.unique = d.let("distinct", d.minimum(unique, self.count, self.vocab))
        # Without a padded copy, rows that end off a block cannot move in one instruction.
        self.ragged = (self.dim * k.dtype.size % d.BLOCK_BYTES > 0) & (not k.chip.padded_copy)
        if "fp32" not in k.chip.atomic_dtypes:
            raise d.InputError(f"{k.chip.name} has no atomic add for fp32, which the table needs.")

    def describe(self) -> None:
        self.declare_params()
        self.declare_storage()
        for merge in (False, True):
            with self.k.phase(
                self.runs, self.chunks, cores=self.cores, when=self.merge if merge else ~self.merge
            ):
                with self.k.cut(self.runs, self.rows) as rows:
                    self.one_pass(rows, merge)
        self.declare_notes()
        self.declare_tiling_data()

    def declare_params(self) -> None:
        k, count, dim = self.k, self.count, self.dim
        help = "an atomic add for each row, or for each distinct index of a pass"
        self.collide = d.minimum(k.size("spread"), self.unique) < count
        paths: list[d.Value] = [ATOMIC, d.where(self.collide, MERGE, ATOMIC)]
        self.merge = k.param("path", help, "split", paths, labels=("atomic", "merge")).eq(MERGE)
        self.cores = k.core_param()
        pieces = d.ceil_div(dim, d.each((128, 256, 512, 1024, 2048, 4096, 8192)))
        self.cols = k.param(
            "cols",
            "columns per chunk",
            "tile",
            [d.align_up(d.ceil_div(dim, pieces), COLUMN_UNIT)],
            step=COLUMN_UNIT,
            upto=dim,
        )
        self.chunks = k.tiles(dim, self.cols)
        # Where indices alone would leave cores idle, chunks of columns take the rest.
        self.share = d.let("share", d.align_up(d.ceil_div(count, self.cores), INDEX_UNIT))
        self.runs = k.tiles(count, self.share)
        k.kernel.block_dim = d.minimum(self.cores, self.runs.count * self.chunks.count)
        rows = d.minimum(d.each((1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)), self.share)
        self.rows = k.param("rows", "indices per pass", "tile", [rows], upto=self.share)
        self.depth = k.param("depth", "slots for rows", "depth", [1, 2, 3, 4], most=4, upto=4)

    def declare_storage(self) -> None:
        k, tile = self.k, (self.rows, self.cols)
        self.grad = k.tensor("grad", "input", k.dtype, (self.count, self.dim))
        self.indices = k.tensor("indices", "input", d.INT32, (self.count,))
        # Only rows that some index names are touched. Each is fetched to be added to.
        self.table = k.tensor("table", "output", d.FP32, (self.vocab, self.dim))
        self.table = k.touched(self.table, self.unique * self.dim)
        self.grad_ub = k.buffer("grad", "ub", k.dtype, tile, self.depth)
        self.index_ub = k.buffer("indices", "ub", d.INT32, (self.rows,), self.depth)
        self.widened = k.dtype is not d.FP32
        self.sums = k.buffer("sums", "ub", d.FP32, tile, self.depth, self.merge | self.widened)
        self.sorted = k.buffer(
            "sorted", "ub", d.FP32, (d.align_up(self.rows, 32), 2), 2, self.merge
        )

    def distinct(self, rows: d.Expr) -> d.Expr:
        """Among that many neighbours, if each pair is equal with the same chance."""
        count, spread = self.count, d.minimum(self.k.size("spread"), self.unique)
        chance = d.let("chance", (count - spread) * CERTAIN // (spread * d.maximum(count - 1, 1)))
        expected = d.ceil_div(2 * CERTAIN * rows, 2 * CERTAIN + (rows - 1) * chance)
        fewest = d.ceil_div(rows * self.unique, count)  # each is written at least once
        return d.let("distinct_rows", d.minimum(d.maximum(expected, fewest), self.unique))

    def one_pass(self, rows: d.Range, merge: bool) -> None:
        k, cols = self.k, self.chunks.size
        indices, grad = self.index_ub.tile()[: rows.size], self.grad_ub.tile()
        k.move(self.indices[rows], indices)
        with k.cut(rows, d.where(self.ragged, 1, rows.size)) as some:
            k.move(self.grad[some, self.chunks], grad[some.inner, :cols])
        sums = self.sums.tile() if merge or self.widened else grad
        padded = (slice(rows.size), slice(d.align_up(cols, COLUMN_UNIT)))
        if sums is not grad:
            k.vector(Op("cast", sums[padded], grad[padded], priced=self.widened))
        if not merge:
            with k.cut(rows.size, 1) as row:
                self.add_to_table(sums[row, :cols], indices[row.start])
            return
        order, count = self.sorted.slot(0)[: rows.size], self.sorted.slot(1)[0, 0]
        k.vector(Op("group", order, indices), Op("count_distinct", count, indices, priced=False))
        distinct, usual = k.read(count), self.distinct(rows.size)
        repeats = d.Range(distinct, rows.size - distinct)
        with k.cut(repeats, 1, usually=rows.size - usual + 1) as entry:
            repeat, first = (sums[k.read(order[entry.start, side]), :cols] for side in (0, 1))
            k.vector(Op("add", first, first, repeat), holding=[grad])
        with k.cut(distinct, 1, usually=usual) as entry:
            position = d.Range(k.read(order[entry.start, 0]), d.as_expr(1))
            self.add_to_table(sums[position, :cols], indices[position.start])

    def add_to_table(self, row: d.View, index: d.View) -> None:
        there = d.Range(self.k.read(index), d.as_expr(1))
        self.k.move(row, self.table[there, self.chunks], atomic=True)

    def declare_notes(self) -> None:
        k, chip = self.k, self.k.chip
        size = self.vocab * self.dim * 4
        launch = chip.overheads.launch_us + chip.overheads.block_us * chip.vector_cores
        k.figures(zeroing_bytes=size, zeroing_us=launch + size / (chip.bandwidth.memory_tbps * 1e6))
        k.note(
            True,
            "zeroing is apart: clearing the table's {zeroing_bytes:,} B first is predicted to take "
            "another {zeroing_us:,.1f} us",
        )
        k.note(
            True,
            f"assumed: an atomic add takes {chip.bandwidth.atomic_cost:g} times as long as a plain "
            "copy (bandwidth.atomic_cost), as no figure is published",
        )
        k.note(
            ~self.collide & (self.count > 1),
            "no collisions: if indices repeat, give --unique N or --indices FILE.npy",
        )
        k.note(
            self.ragged,
            "no padded copy: each row moves alone, and its last block overlaps the one before, "
            "with the lanes that are already added set to zero",
        )

    def declare_tiling_data(self) -> None:
        k = self.k
        k.kernel.tiling_key = d.where(self.merge, 1, 0)
        k.kernel.structure = (
            "Each task is perRun indices and one chunk of columns, rowsPerPass rows at a time. It "
            "adds each row to the zeroed fp32 table atomically or, with tiling key 1, merges a "
            "pass's equal indices in UB first."
        )
        k.fields(
            "uint32_t",
            usedCoreNum=(k.kernel.block_dim, "block dim"),
            indices=(self.count, "rows of grad"),
            vocab=(self.vocab, "rows of the table"),
            dim=(self.dim, "columns"),
            runs=(self.runs.count, "runs of indices"),
            perRun=(d.minimum(self.share, self.count), "indices in each"),
            lastRun=(d.tail(self.count, self.share), "indices in the last"),
            chunks=(self.chunks.count, "chunks of columns"),
            cols=(self.cols, "columns in each"),
            lastCols=(d.tail(self.dim, self.cols), "columns in the last"),
            rowsPerPass=(self.rows, "rows in UB at a time"),
            depth=(self.depth, "slots in each queue"),
        )


def from_file(options: dict[str, d.Given]) -> dict[str, d.Given]:
    """A `.npy` in place of `indices` or `unique` gives both, and how closely its indices repeat."""
    files = (options[name] for name in ("indices", "unique") if name in options)
    given = next((each for each in files if str(each.value).lower().endswith(".npy")), None)
    if given is None:
        return options
    indices = read_indices(given)
    vocab = options.get("vocab", d.Given("vocab", "")).value
    if not {",", ":", "["} & {*str(vocab)} and indices.max() >= VOCAB.parse(
        vocab or 1 << 30, "--vocab"
    ):
        raise d.InputError(
            f"{given.value} has the index {indices.max():,}, but --vocab is {vocab}."
        )
    count, window = len(indices), min(WINDOW, len(indices))
    passes = np.sort(indices[: count // window * window].reshape(-1, window))
    distinct = 1 + np.count_nonzero(np.diff(passes)) / len(passes)
    chance = 2 * (window / distinct - 1) / max(window - 1, 1)
    unique = len(np.unique(indices))
    spread = min(max(round(count / (chance * (count - 1) + 1)), 1), unique)
    found = {"indices": count, "unique": unique, "spread": spread}
    own = {name: each for name, each in options.items() if each.value != given.value}
    return {**{name: d.Given(name, n, given.place) for name, n in found.items()}, **own}


def read_indices(given: d.Given) -> Any:
    try:
        array = np.lib.format.open_memmap(given.path, mode="r")
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is no plain .npy array"
        raise d.InputError(
            f"{given.value}: cannot read it ({reason}). Save it with numpy.save."
        ) from None
    if array.dtype.kind not in "iu" or not 0 < array.size <= MOST_INDICES:
        raise d.InputError(
            f"{given.value}: it holds {array.size:,} of {array.dtype}, but indices are from 1 to "
            f"{MOST_INDICES:,} integers."
        )
    if array.min() < 0:
        raise d.InputError(f"{given.value}: it has the index {array.min()}. Leave padding out.")
    return array.ravel()
