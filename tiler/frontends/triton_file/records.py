"""What is asked of the compiler, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

Value: TypeAlias = int | float | bool | str | None
Values: TypeAlias = Mapping[str, Value]

OPTION_FLAGS = {
    "multibuffer": "enable-auto-multi-buffer",
    "enable_auto_bind_sub_block": "enable-auto-bind-sub-block",
    "enable_hivm_auto_cv_balance": "enable-hivm-auto-cv-balance",
    "sync_solver": "enable-hivm-graph-sync-solver",
    "unit_flag": "enable-hivm-unit-flag-sync",
    "inject_barrier_all": "enable-hivm-inject-barrier-all-sync",
    "inject_block_all": "enable-hivm-inject-block-all-sync",
    **{
        name: name.replace("_", "-")
        for name in (
            *("limit_auto_multi_buffer_only_for_local_buffer", "set_workspace_multibuffer"),
            *("limit_auto_multi_buffer_of_local_buffer", "disable_auto_inject_block_sync"),
            *("tile_mix_vector_loop", "tile_mix_cube_loop"),
            *("enable_ubuf_saving", "enable_preload", "disable_size_align_for_cast"),
        )
    },
}
"""The options of a launch that Triton-Ascend hands on to the compiler, with their flags."""
LOWERING_OPTIONS = (
    *("enable_linearize", "enable_nd2nz_on_vector", "enable_select_analysis"),
    "force_simt_template",
)
OPTIONS = (*OPTION_FLAGS, *LOWERING_OPTIONS)
IDLE_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
"""A launch takes these, and nothing that plans an Ascend chip's memory reads them."""


class Parameter(NamedTuple):
    name: str
    is_constexpr: bool
    has_default: bool


class Width(NamedTuple):
    """The argument that a block size slices."""

    name: str
    must_cover: bool
    """Whether the kernel takes it in one block, so that a smaller block would leave some out."""


class Signature(NamedTuple):
    """A kernel as its source declares it."""

    line: int
    parameters: list[Parameter]
    configs: list[dict[str, Value]]
    """Those of its autotuner."""
    heuristics: list[str]
    """The names that `triton.heuristics` gives values."""
    sides: list[str]
    """The names that the shapes of its blocks are made from."""
    faults: str = ""
    """Why the autotuner's configs could not be loaded."""
    remedy: str = ""
    """What would let them load."""
    widths: Mapping[str, Width] = {}
    """By the name of the block size."""


class Launch(NamedTuple):
    types: dict[str, str]
    values: dict[str, Value]
    """Constexprs, and the other arguments whose values are known."""
    options: dict[str, Value]


class Slot(NamedTuple):
    """Addresses that hold one block, or two if it is double-buffered."""

    size: int
    copies: int
    element: str
    """Its shape and type, as in `64x128xf32`."""
    is_scratch: bool
    places: list[tuple[str, int]]
    """The lines whose values share it."""


@dataclass(frozen=True)
class Outcome:
    verdict: Literal["fits", "single-buffered", "overflows", "unresolved"]
    used: dict[str, int] = field(default_factory=dict)
    """The peak of each memory, in bytes."""
    memory: str = ""
    """The one that overflows, or that had no room for double buffering."""
    capacity: int = 0
    """Its size, if the compiler stated it."""
    slots: list[Slot] = field(default_factory=list)
    """Those live at that memory's peak, largest first."""
    reason: str = ""
    """Why there is no verdict."""
    fix: str = ""
    place: tuple[str, int] | None = None

    @property
    def fits(self) -> bool:
        return self.verdict in ("fits", "single-buffered")

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Outcome":
        slots = [Slot(*slot) for slot in data["slots"]]
        slots = [slot._replace(places=[(f, n) for f, n in slot.places]) for slot in slots]
        return Outcome(**{**data, "slots": slots, "place": data["place"] and tuple(data["place"])})
