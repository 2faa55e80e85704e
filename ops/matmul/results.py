"""How a tile of sums gets from L0C into C: as it is, scaled by FixPipe, or by the vector units."""

from tiler import describe as d

from .work import Task, Work

FIXPIPE_OUTPUTS = {d.INT32: (d.FP16, d.INT8), d.FP32: (d.INT8,)}
"""What FixPipe can write while it scales each dtype of sums."""
ANY_FIXPIPE_ARCH = 3510
"""There it also makes bf16 of int32, and any dtype of fp32."""
ROWS = (1, 2, 4, 8, 16, 32, 64, 128)
BLOCK_VALUES = d.BLOCK_BYTES // 4


class Direct:
    """With no scales. On a chip whose L0C has no path to memory, the tile passes through UB."""

    def __init__(self, k: d.Builder, work: Work) -> None:
        self.k = k
        if not k.chip.has_path("l0c", "gm"):
            self.pieces = k.buffer("C", "ub", work.precision.acc, (16, work.block_n), 2)

    def write(
        self, task: Task, sums: d.View, target: d.View, bias: d.View | None, biased: d.Expr
    ) -> None:
        """`bias` is a row in UB that the cube could not add. It is added where `biased` holds."""
        k = self.k
        if k.chip.has_path("l0c", "gm"):
            k.move(sums, target)
            return
        with k.cut(task.rows.size, 16) as some:
            piece = self.pieces.tile()[: some.size, : task.cols.size]
            k.move(sums[some], piece, pad=(16, 1))
            if bias:
                k.vector(d.Op("add", piece, piece, bias), when=biased)
            k.move(piece, target[some])

    def declare_fields(self) -> None:
        pass

    def tell_structure(self) -> str:
        return ""


class FixPipe:
    """One scale is a register. Those for channels go through L1 into FixPipe's own buffer."""

    def __init__(self, k: d.Builder, work: Work) -> None:
        self.k, self.by_channel = k, work.precision.result_scales == "channel"
        self.scales = work.declare_per_matrix(
            k, "scales", d.UINT64, work.n if self.by_channel else 1
        )
        if self.by_channel:
            self.width = d.minimum(work.block_n, k.chip.memory("fb").capacity // d.UINT64.size)
            self.in_l1 = k.buffer("scales", "l1", d.UINT64, (work.block_n,))
            self.in_fb = k.buffer("scales", "fb", d.UINT64, (self.width,))

    def write(
        self, task: Task, sums: d.View, target: d.View, bias: d.View | None, biased: d.Expr
    ) -> None:
        k = self.k
        if not self.by_channel:
            k.move(sums, target, scale=k.read(self.scales[task.matrix, 0]))
            return
        loaded = self.in_l1.tile()[: task.cols.size]
        k.move(self.scales[task.matrix, task.cols], loaded)
        with k.cut(task.cols.size, self.width) as cols:
            scales = self.in_fb.slot()[: cols.size]
            k.move(loaded[cols], scales)
            k.move(sums[:, cols], target[:, cols], scale=scales)

    def declare_fields(self) -> None:
        pass

    def tell_structure(self) -> str:
        return "FixPipe scales the tile as it writes it."


class Slices:
    """Brings a tile of sums to the vector cores. Each takes its share, `rows` at a time."""

    def __init__(self, k: d.Builder, work: Work) -> None:
        self.k, self.work, chip, acc = k, work, k.chip, work.precision.acc
        self.slots: d.Expr | None = None
        """Where cube and vector cores are apart: how many tiles can wait between them."""
        if chip.split:
            self.slots = k.param(
                "slots", "tiles between cube and vector", "depth", [1, 2], most=4, keep=1
            )
        self.depth = k.param(
            "ub_depth", "slots for each slice in UB", "depth", [1, 2], most=2, keep=1
        )
        self.lane_rows = d.ceil_div(work.block_m, chip.vectors_per_core)
        step = 1 if chip.split else 16  # L0C is read in whole fractals
        self.rows = k.param(
            "vec_rows",
            "rows of C per vector slice",
            "inner",
            [d.minimum(d.each(ROWS), d.align_up(self.lane_rows, step))],
            step=step,
            keep=1,
        )
        self.sides = (self.rows, work.block_n)
        self.stays_in_ub = chip.split and chip.has_path("l0c", "ub")
        if self.slots is not None and self.stays_in_ub:
            self.waiting = k.buffer("sums", "ub", acc, (self.lane_rows, work.block_n), self.slots)
        elif self.slots is not None:
            self.waiting = k.ring("sums", acc, (work.block_m, work.block_n), self.slots)
        if not self.stays_in_ub:
            self.pieces = k.buffer("sums", "ub", acc, self.sides, self.depth)
        self.outputs = k.buffer("C slice", "ub", work.precision.out, self.sides, self.depth)

    def hand_over(self, task: Task, sums: d.View) -> d.View:
        """Gives the place where the vector cores find them."""
        if self.slots is None:
            return sums
        there = self.waiting.tile()[: task.rows.size, : task.cols.size]
        lane_rows = d.ceil_div(task.rows.size, self.k.chip.vectors_per_core)
        self.k.move(sums, there.dealt(lane_rows) if self.stays_in_ub else there)
        return there

    def fetch(self, task: Task, handed: d.View, rows: d.Range) -> d.View:
        if self.stays_in_ub:
            return handed[rows.inner]
        piece = self.pieces.tile()[: rows.size, : task.cols.size]
        self.k.move(handed[rows.within(task.rows)], piece, pad=() if self.k.chip.split else (16, 1))
        return piece

    def store(self, ops: list[d.Op | d.Instruction], values: d.View, target: d.View) -> None:
        """Runs those instructions, and then casts `values` and writes them."""
        rows, cols = values.shape
        out = self.outputs.tile()[:rows, :cols]
        by_way_of_fp16 = [d.Op("cast", values, values)] if out.dtype is d.INT8 else []
        self.k.vector(*ops, *by_way_of_fp16, d.Op("cast", out, values))
        self.k.move(out, target)

    def declare_fields(self) -> None:
        self.k.fields(
            "uint32_t",
            vecRows=(self.rows, "rows of C per vector slice"),
            ubDepth=(self.depth, "slots for each slice in UB"),
        )
        if self.slots is not None:
            self.k.fields("uint32_t", slots=(self.slots, "tiles between cube and vector"))

    def tell_route(self) -> str:
        if self.slots is None or self.stays_in_ub:
            return "in UB"
        return "through a ring of slots in the workspace"


class Epilogue:
    """The vector units scale the finished tile."""

    def __init__(self, k: d.Builder, work: Work) -> None:
        self.k, self.granularity = k, work.precision.result_scales
        self.slices = slices = Slices(k, work)
        by_channel = self.granularity != "tensor"
        self.scales = work.declare_per_matrix(k, "scales", d.FP32, work.n if by_channel else 1)
        self.values = k.temporary("fp32 slice", d.FP32, slices.sides)
        if by_channel:
            self.scale_rows = k.buffer("scales", "ub", d.FP32, (work.block_n,), slices.depth)
        if self.granularity == "token+channel":
            self.tokens = k.tensor("token scales", "input", d.FP32, (work.batch, work.m))
            self.token_slices = k.buffer(
                "token scales", "ub", d.FP32, (slices.rows, 1), slices.depth
            )
            self.blocks = k.temporary("token blocks", d.FP32, (slices.rows, BLOCK_VALUES))
            self.products = k.temporary("scaled slice", d.FP32, slices.sides)

    def write(
        self, task: Task, sums: d.View, target: d.View, bias: d.View | None, biased: d.Expr
    ) -> None:
        k, slices, cols = self.k, self.slices, task.cols.size
        handed = slices.hand_over(task, sums)
        scales: d.View | d.Expr
        if self.granularity == "tensor":
            scales = k.read(self.scales[task.matrix, 0])
        else:
            scales = self.scale_rows.tile()[:cols]
            k.move(self.scales[task.matrix, task.cols], scales)
        with k.cut(k.lane_share(task.rows), slices.rows) as rows:
            piece, values = slices.fetch(task, handed, rows), self.values.slot()[: rows.size, :cols]
            ops: list[d.Op | d.Instruction] = [d.Op("add", piece, piece, bias)] if bias else []
            if self.granularity == "token+channel":
                tokens = self.token_slices.tile()[: rows.size]
                blocks = self.blocks.slot()[: rows.size]
                products = self.products.slot()[: rows.size, :cols]
                k.move(self.tokens[task.product, rows], tokens[:, 0])
                ops += self.scale(piece, values, products, scales)
                ops.append(d.Op("broadcast", blocks, tokens))
                ops.append(d.Op("mul", values, products, blocks[:, :1]))
            else:
                ops += self.scale(piece, values, values, scales)
            slices.store(ops, values, target[rows.within(task.rows)])

    def scale(
        self, sums: d.View, cast: d.View, scaled: d.View, scales: d.View | d.Expr
    ) -> list[d.Op | d.Instruction]:
        """It is timed as the vendor's library does it, on a chip where that has been measured."""
        if not isinstance(scales, d.View):
            return [d.Op("cast", cast, sums), d.Op("muls", scaled, cast, scales)]
        if sums.dtype is not d.INT32 or not self.k.chip.vector.dequant_cycles:
            return [d.Op("cast", cast, sums), d.Op("mul", scaled, cast, scales)]
        rows, cols = sums.shape
        return [
            d.Op("cast", cast, sums, priced=False),
            d.Op("mul", scaled, cast, scales, priced=False),
            d.Instruction("dequant", cols, rows),
        ]

    def declare_fields(self) -> None:
        self.slices.declare_fields()

    def tell_structure(self) -> str:
        route = self.slices.tell_route()
        return f"The vector units get the tile {route}, and scale it vecRows at a time."


class GroupSums:
    """The cube sums one group of K at a time. The vector units scale each sum, and add them up."""

    def __init__(self, k: d.Builder, work: Work) -> None:
        self.k, self.span = k, work.precision.span
        self.slices = slices = Slices(k, work)
        groups = d.ceil_div(work.depth, self.span)
        self.of_a = k.tensor("A scales", "input", d.FP32, (work.batch, groups, work.m))
        self.of_b = work.declare_per_matrix(k, "B scales", d.FP32, groups, work.n)
        self.a_slices = k.buffer("A scales", "ub", d.FP32, (slices.rows, 1), slices.depth)
        self.b_rows = k.buffer("B scales", "ub", d.FP32, (work.block_n,), slices.depth)
        self.values = k.temporary("fp32 slice", d.FP32, slices.sides)
        self.running = k.buffer("C sum", "ub", d.FP32, (slices.lane_rows, work.block_n))

    def start(self, task: Task) -> None:
        mine = self.k.lane_share(task.rows)
        self.k.vector(d.Op("copy", self.running.slot()[: mine.size, : task.cols.size], 0))

    def add(self, task: Task, group: d.Range, sums: d.View) -> None:
        k, slices, cols, number = self.k, self.slices, task.cols.size, group.start // self.span
        handed, of_b = slices.hand_over(task, sums), self.b_rows.tile()[:cols]
        k.move(self.of_b[task.matrix, number, task.cols], of_b)
        with k.cut(k.lane_share(task.rows), slices.rows) as rows:
            piece, values = slices.fetch(task, handed, rows), self.values.slot()[: rows.size, :cols]
            of_a, running = (
                self.a_slices.tile()[: rows.size],
                self.running.slot()[rows.inner, :cols],
            )
            k.move(self.of_a[task.product, number, rows], of_a[:, 0])
            casts = [d.Op("cast", values, piece)] if piece.dtype is d.INT32 else []
            k.vector(
                *casts,
                d.Op("mul", values, values if casts else piece, of_b),
                d.Op("mul", values, values, of_a),
                d.Op("add", running, running, values),
            )

    def finish(self, task: Task, target: d.View) -> None:
        with self.k.cut(self.k.lane_share(task.rows), self.slices.rows) as rows:
            running = self.running.slot()[rows.inner, : task.cols.size]
            self.slices.store([], running, target[rows.within(task.rows)])

    def declare_fields(self) -> None:
        self.slices.declare_fields()

    def tell_structure(self) -> str:
        return (
            f"The vector units get the sum over each {self.span} of K {self.slices.tell_route()}, "
            "scale it vecRows at a time, and add it to the tile."
        )


Writer = Direct | FixPipe | Epilogue | GroupSums


def choose_writer(k: d.Builder, work: Work) -> type[Writer]:
    precision = work.precision
    if precision.scales_groups:
        return GroupSums
    if not precision.result_scales:
        return Direct
    can_write = precision.out in FIXPIPE_OUTPUTS[precision.acc]
    if k.chip.arch == ANY_FIXPIPE_ARCH:
        can_write = can_write or precision.acc is d.FP32 or precision.out is d.BF16
    has_fixpipe = k.chip.has_path("l1", "fb") and k.chip.has_path("l0c", "gm")
    needs_vector = precision.result_scales == "token+channel" or (
        k.flag("bias") and "bias" not in k.chip.memories
    )
    return FixPipe if has_fixpipe and can_write and not needs_vector else Epilogue
