"""One forward pass on one device, which the blocks of a model add their kernels to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from tiler.inputs.models.quantisation import Scheme
from tiler.ir.dtypes import find_dtype
from tiler.ir.errors import InputError

MATMUL, GROUPED, ATTENTION = "matmul", "grouped-matmul", "flash-attn"
OPERATORS = (
    *(MATMUL, GROUPED, ATTENTION, "add-rms-norm", "rms-norm", "layer-norm"),
    *("rope", "swiglu", "elementwise", "dynamic-quant"),
)
MOST_DECODED = 16
"""With more new tokens than this for a sequence, a pass is a prefill."""


@dataclass(frozen=True)
class Serving:
    """How the model is run."""

    tokens: int = 1
    """New ones, for each sequence."""
    kv_seq: int = 1
    batch: int = 1
    page_size: int = 0
    dtype: str = "fp16"
    tp: int = 1
    ep: int = 1

    @property
    def rows(self) -> int:
        return self.batch * self.tokens

    @property
    def is_decoding(self) -> bool:
        return self.tokens == 1 or (self.tokens <= MOST_DECODED and self.kv_seq > self.tokens)

    def share(self, what: str, whole: int) -> int:
        if whole % self.tp:
            raise InputError(f"--tp {self.tp} does not divide the {whole:,} of {what}.")
        return whole // self.tp


class Layer(NamedTuple):
    """A kernel, as the model launches it."""

    name: str
    op: str
    options: tuple[tuple[str, Any], ...]


class Block(Protocol):
    """A mixer or a feed-forward block. Equal ones are equal as values."""

    @property
    def title(self) -> str: ...

    def add_to(self, forward: Forward) -> None: ...


@dataclass
class Forward:
    serving: Serving
    hidden: int
    schemes: Mapping[str, Scheme] = field(default_factory=dict)
    can_run: Callable[[str, Mapping[str, Any]], bool] = lambda op, shape: True
    times: int = 1
    """How many layers have the block that is being added."""
    calls: Counter[Layer] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    """What tiler has no operator for, with its launches."""
    remarks: dict[str, None] = field(default_factory=dict)
    weights: int = 0
    active_weights: int = 0
    """Those that one token meets."""
    weight_bits: int = 0

    def launch(self, name: str, op: str, calls: int = 1, /, **shape: Any) -> None:
        shape = {"dtype": self.serving.dtype, **shape}
        self.calls[Layer(name, op, tuple(shape.items()))] += calls * self.times

    def leave_out(self, what: str) -> None:
        self.left_out[what] += self.times

    def project(self, name: str, n: int, k: int, part: str = "", **more: int) -> None:
        """By weights that are stored as `nn.Linear` has them. `more` may give `m` and `batch`."""
        self._count(n * k * more.get("batch", 1), part)
        shape = {"m": self.serving.rows, "n": n, "k": k, "trans_b": True, **more}
        self.launch(name, MATMUL, **shape, **self._quantise(part, shape["m"], k))

    def project_experts(self, name: str, n: int, k: int, groups: int, rows: int) -> None:
        """Where the chip has no grouped matmul, each expert that gets rows is a launch."""
        self._count(n * k, "experts", groups, rows // self.serving.rows)
        shape = {"n": n, "k": k, "trans_b": True, **self._quantise("experts", rows, k)}
        if self.can_run(GROUPED, {"dtype": self.serving.dtype, "groups": 1, "m": 1, **shape}):
            self.launch(name, GROUPED, groups=groups, m=rows, **shape)
        else:
            used = min(groups, rows)
            self.launch(name, MATMUL, used, m=-(-rows // used), **shape)

    def _count(self, weights: int, part: str, copies: int = 1, active: int = 1) -> None:
        stored = self.schemes.get(part) or find_dtype(self.serving.dtype)
        self.weight_bits += weights * copies * self.times * (stored.bits if stored else 0)
        self.weights += weights * copies * self.times
        self.active_weights += weights * active * self.times

    def _quantise(self, part: str, rows: int, cols: int) -> dict[str, str]:
        """The matmul's options. If it takes quantised rows, a kernel before it makes them."""
        scheme = self.schemes.get(part)
        if scheme is None:
            return {}
        options = scheme.list_options(self.serving.dtype)
        if scheme.activations:
            self.launch(
                f"quantise_{'experts_' * (part == 'experts')}{cols}",
                "dynamic-quant",
                rows=rows,
                cols=cols,
                out_dtype=options["dtype"],
            )
        return options

    def normalise(self, name: str, cols: int, heads: int = 1) -> None:
        self.launch(name, "rms-norm", rows=self.serving.rows * heads, cols=cols)

    def rotate(self, heads: int, cols: int) -> None:
        if cols:
            self.launch("rope", "rope", rows=self.serving.rows, heads=heads, cols=cols)

    def map_elements(self, name: str, function: str, elements: int) -> None:
        self.launch(name, "elementwise", elements=elements, fn=function)

    def attend(self, name: str, **shape: Any) -> None:
        """`shape` has the heads and their sizes, and any other options."""
        serving = self.serving
        shape = {"seq": serving.tokens, "kv_seq": serving.kv_seq, "batch": serving.batch, **shape}
        if serving.page_size:
            shape["page_size"] = serving.page_size
        self.launch(name, ATTENTION, **shape)
