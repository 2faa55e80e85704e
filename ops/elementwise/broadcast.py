"""The kernel of `--broadcast`, in which each second input is one row, or one column."""

from tiler import describe as d

from .._sweeps import Op, Piece, SweepKernel
from .chain import Chain

KINDS = ("row", "column")


def parse_kind(text: object, place: str) -> str:
    word = str(text).strip().lower()
    if word and word not in KINDS:
        raise d.unknown("broadcast", text, KINDS, place)
    return word


class Broadcast(SweepKernel):
    has_statistics = False

    def __init__(self, k: d.Builder) -> None:
        self.chain = chain = Chain(k)
        if not chain.operands:
            raise d.InputError(f"{k.choice('fn')} has no second input. Leave out --broadcast.")
        self.is_row = k.choice("broadcast") == "row"
        kinds = (k.dtype, chain.out_dtype, *(chain.operands.values() if self.is_row else ()))
        super().__init__(k, d.BLOCK_BYTES // min(kind.size for kind in kinds))
        self.x, self.x_ub = self.declare_input("x"), self.declare_queue("x")
        self.columns: dict[str, d.Buffer] = {}
        self.operands = [self.declare_operand(*each) for each in chain.operands.items()]
        self.out = k.tensor("out", "output", chain.out_dtype, (self.rows, self.cols))
        self.out_ub = self.declare_queue("out", chain.out_dtype)
        if chain.spare_slots:
            self.scratch = k.temporary("fp32 work", d.FP32, (self.tile,), chain.spare_slots)
        k.kernel.habits_us = d.as_expr(0.0)  # as for elementwise's other kernels
        k.kernel.struct_name = "BroadcastTilingData"

    def declare_operand(self, name: str, dtype: d.DType) -> d.Tensor:
        if self.is_row:
            return self.declare_weights(name, dtype, self.chain.widens and dtype is not d.UINT8)
        self.columns[name] = self.k.buffer(f"{name} column", "ub", dtype, (self.tile_rows, 1), 2)
        return self.k.tensor(name, "input", dtype, (self.rows,))

    def load_column(self, tensor: d.Tensor, rows: d.Range) -> None:
        packed = self.columns[tensor.name].tile()[: rows.size]
        self.move(tensor[rows], packed[:, 0])
        self.do(Op("cast" if self.chain.widens else "copy", self.stat(tensor.name, rows), packed))
        self.spread(tensor.name, rows)

    def fetch_operand(self, tensor: d.Tensor, piece: Piece) -> d.View:
        if self.is_row:
            return self.fetch_weights(tensor, piece.cols)
        return self.stat(tensor.name, piece.rows)

    def compute(self, rows: d.Range) -> None:
        for tensor in () if self.is_row else self.operands:
            self.load_column(tensor, rows)
        with self.sweep(rows) as piece:
            views = {tensor.name: self.fetch_operand(tensor, piece) for tensor in self.operands}
            views["x"] = self.load(self.x, piece, piece.take(self.x_ub))
            views["out"] = piece.take(self.out_ub)
            slots = (self.scratch.slot(number) for number in range(self.chain.spare_slots))
            spare = [self.lay_out(slot, rows, piece.cols) for slot in slots]
            self.do(*self.chain.list_ops(views, spare))
            self.store(views["out"], piece, self.out)
