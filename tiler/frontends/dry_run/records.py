"""What passes between a project's file, its host and its kernel."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple, TypeAlias

Scalar: TypeAlias = bool | int | float | str
AttrValue: TypeAlias = Scalar | tuple["AttrValue", ...]


@dataclass(frozen=True)
class Project:
    """Where the user's code is. Paths are absolute."""

    folder: str
    include: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    """Each as it would follow `-D`."""


class Place(NamedTuple):
    file: str
    line: int


@dataclass(frozen=True)
class Port:
    """An input or an output of an OpDef."""

    name: str
    kind: Literal["required", "optional", "dynamic"]
    dtypes: tuple[str, ...]
    """One for each combination that the chip serves, by the names of `element_types`."""
    formats: tuple[str, ...]
    """Likewise, as `ND` or `FRACTAL_NZ`."""
    host_reads_values: bool = False
    """`ValueDepend`, or a tiling data dependency."""
    partly_written: bool = False
    """An output that the framework fills first, or whose shape the kernel decides."""


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    """bool, int, float or string; list_ before any of those; or list_list_int."""
    default: AttrValue | None
    """None if it must be given."""


@dataclass(frozen=True)
class StructField:
    name: str
    type: str
    """As C++ spells it, or the name of another `Struct`."""
    offset: int
    count: int | None = None
    """The length of an array."""


@dataclass(frozen=True)
class Struct:
    """TilingData that the host declares by macros, with the layout that it is saved in."""

    name: str
    size: int
    fields: tuple[StructField, ...]


@dataclass(frozen=True)
class Definition:
    """An OpDef as it stands for one chip, and the TilingData that its host registers."""

    name: str
    place: Place
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attributes: tuple[Attribute, ...]
    socs: tuple[str, ...]
    """The chips that it is configured for, in the vendor's names."""
    kernel_file: str = ""
    """`opFile.value`, if it is given."""
    kernel_entry: str = ""
    """`opInterface.value`, if it is given."""
    infers_shapes: bool = False
    structs: Mapping[str, Struct] = field(default_factory=dict)
    """By name. Each comes after those that it holds."""
    registered: Mapping[str, str] = field(default_factory=dict)
    """The name of the struct that is registered as `Op`, `Op_<key>` and so on."""


class Tensor(NamedTuple):
    dtype: str
    shape: tuple[int, ...] | None
    """None for an output whose shape is left to `InferShape`."""
    format: str = "ND"
    data: bytes | None = None


class Call(NamedTuple):
    """One use of the operator. Each port has no tensor if it is absent, and several if a list."""

    inputs: tuple[tuple[Tensor, ...], ...]
    outputs: tuple[tuple[Tensor, ...], ...]
    attributes: tuple[AttrValue, ...]


class Remark(NamedTuple):
    """A rule that one run breaks, as the child process reports it."""

    rule: str
    severity: str
    place: Place | None
    message: str
    fix: str = ""
    excess: int | None = None
    buffers: tuple[tuple[str, int, int], ...] = ()
    """Of an overflow: where each was allocated, how many slots it has, and the bytes of one."""
    topic: str = ""
    """Tells apart the remarks of one rule at one place."""
    callers: tuple[Place, ...] = ()
    """The calls that led to `place`, from the innermost out."""


class TemplateArgument(NamedTuple):
    """One argument of a templated entry, which `GET_TPL_TILING_KEY` packed into the key."""

    kind: Literal["uint", "bool", "dtype", "datatype", "format", "kernel_type"]
    value: int


class Tiling(NamedTuple):
    """What the host answers to a `Call`."""

    outcome: Literal["ok", "refused", "failed"]
    """It `failed` if it crashed, or needs something that has no stand-in. `remarks` say which."""
    refusal: str = ""
    """The first error that it logged."""
    refused_at: Place | None = None
    key: int = 0
    block_dim: int = 0
    workspace: int = 0
    data: bytes = b""
    output_shapes: tuple[tuple[tuple[int, ...], ...], ...] = ()
    """For each tensor of each output, as given or inferred."""
    template: tuple[TemplateArgument, ...] = ()
    template_struct: str = ""
    """What `ASCENDC_TPL_TILING_STRUCT_SEL` names for this key."""
    template_kernel_type: int | None = None
    """What `ASCENDC_TPL_KERNEL_TYPE_SEL` gives for this key."""
    remarks: tuple[Remark, ...] = ()
    unmodelled: tuple[str, ...] = ()
    """Tiling helpers that it called, whose answers are not the vendor's."""
    read_zeros: tuple[str, ...] = ()
    """Inputs whose values it read, though they have no `data`."""


class Variant(NamedTuple):
    """What sets one build of a kernel apart from the others."""

    macros: tuple[str, ...] = ()
    """Each as it would follow `-D`."""
    template: tuple[str, ...] = ()
    """The entry's template arguments, in C++."""
    struct: str = ""
    """The TilingData that the host registers for the key, if it declares it by macros."""
    selected_struct: str = ""
    """The TilingData that the template's selection names."""
    has_cube: bool = False


class Role(IntEnum):
    """What a kernel should do with a tensor, in the order of `cpp/runtime/state.h`."""

    INPUT = 0
    OUTPUT = 1
    PARTLY_WRITTEN = 2
    WORKSPACE = 3
    CONSTANT = 4
    UNDECLARED = 5
    """An output if the kernel writes to it, and else an input."""


class Region(NamedTuple):
    """A tensor in global memory."""

    name: str
    role: Role
    size: int
    data: bytes | None = None


class RegionList(NamedTuple):
    name: str
    regions: tuple[Region, ...]
    shapes: tuple[tuple[int, ...], ...]


class Workspace(NamedTuple):
    """An operator's workspace, whose start the framework keeps for itself."""

    size: int


class SameAs(NamedTuple):
    """An output that is written over an input."""

    position: int


Argument: TypeAlias = Region | RegionList | Workspace | SameAs | None


class Launching(IntEnum):
    """Which kinds of core a block has, in the order of `cpp/kernel/runtime.h`."""

    INFERRED = 0
    VECTOR = 1
    CUBE = 2
    ONE_TO_ONE = 3
    ONE_TO_TWO = 4


class Launch(NamedTuple):
    """All that a kernel gets. Two points with equal launches need only one run."""

    variant: Variant
    blocks: int
    arguments: tuple[Argument, ...]
    key: int = 0
    data: bytes = b""
    """The TilingData, or the numbers of a direct launch. It is among the arguments too."""
    launching: Launching = Launching.INFERRED


class Prepared(NamedTuple):
    """What comes of one point, short of running the kernel."""

    launch: Launch | None
    remarks: tuple[Remark, ...] = ()
    refusal: Remark | None = None
    """Why the host refuses the point, if it does."""


@dataclass(frozen=True)
class Rewrite:
    """How a program that the tuner tries differs from the user's."""

    texts: Mapping[str, str] = field(default_factory=dict)
    """Of the files that change."""
    variables: Mapping[str, int] = field(default_factory=dict)
    """For the host's environment."""
    ub_bytes: int | None = None
    cores: int | None = None
    """What the platform reports as the UB's capacity, and as the count of AI Cores."""
    lets: Mapping[str, int | str] = field(default_factory=dict)
    """Values for names in the project file's `let`."""

    def select_texts(self, files: Collection[str]) -> frozenset[tuple[str, str]]:
        return frozenset(pair for pair in self.texts.items() if pair[0] in files)
