"""An operator: its shape options, and the function that describes its kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from tiler.ir.builder import Builder
from tiler.ir.captured import CaptureReader
from tiler.ir.chip import Chip
from tiler.ir.dtypes import FP32, DType, find_dtype, parse_dtype
from tiler.ir.errors import InputError, unknown
from tiler.ir.expr import Expr
from tiler.ir.formula import Formula
from tiler.ir.given import Given, find_name
from tiler.ir.kernel import Kernel
from tiler.ir.lengths import join_lengths, parse_lengths
from tiler.ir.library import LibraryForm
from tiler.ir.sizes import parse_flag, parse_size

if TYPE_CHECKING:
    from tiler.ir.problem import Problem

LARGEST_SIZE = (1 << 31) - 1

Shape: TypeAlias = dict[str, int | bool | str]


@dataclass(frozen=True)
class Size:
    name: str
    help: str
    default: int | str | None = None
    """A number, or the name of an earlier size to equal."""
    unless: str | None = None
    """A flag that does away with this size."""
    bounded: bool = True
    """If not, it may be any whole number."""
    optional: bool = False
    """If it is not given, the shape has no such size. `Builder.has` tells which it is."""
    multiple: int = 1
    """A value that is no multiple of this is refused."""

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.optional

    def round_up(self, number: int) -> int:
        """To the next value that it may have."""
        return number + -number % self.multiple

    def parse(self, value: object, place: str) -> int:
        number = (
            int(value) if type(value) is bool and not self.bounded else parse_size(value, place)
        )
        if self.bounded and number < 1:
            raise InputError(f"{place} is {number}, but a size must be at least 1.")
        if self.bounded and number > LARGEST_SIZE:
            raise InputError(f"{place} is {number:,}, but a size may be at most {LARGEST_SIZE:,}.")
        return number


@dataclass(frozen=True)
class Flag:
    name: str
    help: str
    alternative: bool = False
    """Whether it gives the same result by another kernel. `plan` says so where that is faster."""


@dataclass(frozen=True)
class Choice:
    """An option that is a word. Like a flag, it is fixed before the kernel is described."""

    name: str
    help: str
    default: str
    """If that is empty, a shape has the option only where it is given."""
    parse: Callable[[object, str], str]
    """Takes a value and its place. Gives its usual spelling, or raises InputError."""


@dataclass(frozen=True)
class Lengths(Choice):
    """An option that is a list of lengths, which the kernel reads on the device."""

    default: str = ""
    parse: Callable[[object, str], str] = parse_lengths


class DropIn(NamedTuple):
    """What emitted code must keep to, to take the place of one of the vendor's kernels."""

    inputs: Mapping[str, int]
    """Each input tensor's index in the vendor's OpDef."""
    optional: tuple[str, ...] = ()
    """The inputs that a call may leave out."""
    claim: str = ""
    """Tells the header's reader which of the vendor's kernels can read this TilingData."""
    needs: Mapping[str, Expr] = {}
    """Conditions on the tiling, each under the words that ask for it."""


class Variation(NamedTuple):
    """Other data that a plan's tiling must serve too. `plan` says how long that takes."""

    figure: str
    """The name of that time among the plan's figures."""
    shape: Shape
    words: str
    """How the note starts, as in `skew: with even routing`."""


def option_flag(name: str) -> str:
    """As it is typed on the command line."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    summary: str
    example: str
    """Shape options for the help to show."""
    sizes: tuple[Size, ...]
    flags: tuple[Flag, ...]
    dtypes: tuple[DType, ...]
    """The first is the default. With none, it has no `--dtype`."""
    describe: Callable[[Builder], None]
    policies: tuple[str, ...] = ("best",)
    choices: tuple[Choice, ...] = ()
    file: str | None = None
    """The user's kernel file that it was read from."""
    digest: str = ""
    """Of that file's content, so that a stored study can tell if it has changed."""
    timed: bool = True
    """Whether it describes steps to simulate."""
    replay: Callable[[Any], None] | None = None
    """For plug-ins that have no `formula`: runs a second version of the kernel in NumPy."""
    libraries: tuple[str, ...] = ()
    """Names of other operators' `forms` that suit this kernel too."""
    triton: tuple[tuple[str, str], ...] = ()
    """The usual name of each block size in a Triton kernel, and its parameter here."""
    describe_gpu: Callable[[Builder], None] | None = None
    """Its kernel on a chip that runs blocks of warps."""
    unfused: Callable[[Shape], list[tuple[Operator, Shape]]] | None = None
    """The separate kernels that it does the work of, for a shape."""
    derive: Callable[[dict[str, Given]], dict[str, Given]] | None = None
    """Replaces options that stand for others, such as a file to take sizes from."""
    profiled: Mapping[str, CaptureReader] = field(default_factory=dict)
    """The profiler's kernel types that it models, each with a function that reads the shape."""
    forms: Mapping[str, Callable[[Problem], LibraryForm]] = field(default_factory=dict)
    """The forms of `tiler emit` for libraries that have this kernel."""
    drop_in: Callable[[Problem], DropIn] | None = None
    """Set if its TilingData is that of one of the vendor's kernels."""
    formula: Formula | None = None
    """What it computes. `tiler verify` runs its steps, and compares."""
    imply: Callable[[Mapping[str, tuple[int, ...]]], Mapping[str, int]] | None = None
    """The sizes that follow from its `Lengths`. It gets those that are given, if any is."""
    in_place: tuple[str, ...] = ()
    """Those of `profiled` that update their first input, and are recorded with no output."""
    samples: tuple[Shape, ...] = ()
    """Values of its choices under which it has parameters that it lacks by default."""
    vary: Callable[[Shape], Iterable[Variation]] | None = None
    kind: Callable[[Shape], str] | None = None
    """A word for the shapes whose error is measured apart from the others'; for those, none."""

    @cached_property
    def words(self) -> dict[str, tuple[Callable[[object, str], Any], object]]:
        """How to parse each option that is no size, and its default."""
        return {
            **{choice.name: (choice.parse, choice.default) for choice in self.choices},
            **({"dtype": (self._dtype, self.dtypes[0].name)} if self.dtypes else {}),
            **{flag.name: (parse_flag, False) for flag in self.flags},
        }

    @cached_property
    def options(self) -> list[str]:
        return [*(size.name for size in self.sizes), *self.words]

    @cached_property
    def lists(self) -> list[str]:
        return [choice.name for choice in self.choices if isinstance(choice, Lengths)]

    def find_implied(self, words: Mapping[str, Any]) -> Mapping[str, int]:
        given = {n: tuple(map(int, words[n].split())) for n in self.lists if words.get(n)}
        return self.imply(given) if self.imply and given else {}

    def named(self, given: Iterable[Given]) -> dict[str, Given]:
        """By the option that each sets. A later one overrides an earlier."""
        found = {}
        for option in given:
            name = find_name(option.name, self.options)
            if name is None:
                spell = str if option.place else option_flag
                known = map(spell, self.options)
                raise unknown(f"option of {self.name}", spell(option.name), known, option.place)
            found[name] = join_lengths(option) if name in self.lists else option
        return self.derive(found) if self.derive else found

    def shape(self, given: Iterable[Given]) -> Shape:
        """Every option's value: parsed, checked, and with the defaults filled in."""
        named = self.named(given)

        def read(name: str, default: object) -> tuple[object, str]:
            option = named.get(name, Given(name, default))
            return option.value, option.label(option_flag(name))

        words = {name: parse(*read(name, default)) for name, (parse, default) in self.words.items()}
        implied = self.find_implied(words)
        shape: Shape = {}
        for size in self.sizes:
            if (size.unless and words[size.unless]) or (size.optional and size.name not in named):
                continue
            default = shape[size.default] if isinstance(size.default, str) else size.default
            value, place = read(size.name, implied.get(size.name, default))
            if value is None:
                example = f", as in: {self.example}" if self.example else "."
                raise InputError(f"{self.name} needs {place} ({size.help}){example}")
            shape[size.name] = number = size.parse(value, place)
            if implied.get(size.name, number) != number:
                raise InputError(
                    f"{place} is {number:,}, but the lengths make it {implied[size.name]:,}. "
                    "Leave it out."
                )
        return {**shape, **{name: word for name, word in words.items() if word != ""}}

    def _dtype(self, text: object, place: str) -> str:
        dtype = find_dtype(text, packed=True)
        if dtype is None:
            raise unknown("dtype", text, map(str, self.dtypes), place)
        if dtype not in self.dtypes:
            known = ", ".join(map(str, self.dtypes))
            raise InputError(f"{place}: {self.name} takes {known}, but not {dtype}.")
        return dtype.name

    def kernel(self, chip: Chip, shape: Mapping[str, Any], policy: str) -> Kernel:
        """The description for this chip, dtype and flags. It serves every size."""
        words = tuple((name, shape.get(name, default)) for name, (_, default) in self.words.items())
        optional = tuple((s.name, s.name in shape) for s in self.sizes if s.optional)
        return _describe(self, chip, words + optional, policy)


@lru_cache(maxsize=128)
def _describe(
    operator: Operator, chip: Chip, words: tuple[tuple[str, Any], ...], policy: str
) -> Kernel:
    options = dict(words)
    dtype = parse_dtype(options["dtype"], packed=True) if operator.dtypes else FP32
    builder = Builder(chip, dtype, options, policy)
    describe = operator.describe_gpu if chip.gpu else operator.describe
    if describe is None:
        raise InputError(
            f"{operator.name} has no GPU model, so it cannot run on {chip.name}. "
            "Choose an Ascend chip, such as those that 'tiler chips' lists with a UB."
        )
    for size in (size for size in operator.sizes if size.multiple > 1):
        builder.require(
            (builder.size(size.name) % size.multiple).eq(0),
            f"{option_flag(size.name)} is {{{size.name}}} ({size.help})",
            f"give a multiple of {size.multiple}",
        )
    describe(builder)
    kernel = builder.kernel
    on_cube = any("cube" in phase.units for phase in kernel.phases)
    unit, has = ("cube", tuple(chip.cube.cycles)) if on_cube else ("vector", chip.vector.dtypes)
    if operator.dtypes and dtype.name not in has:
        usable = ", ".join(each.name for each in operator.dtypes if each.name in has)
        raise InputError(
            f"the {unit} unit of {chip.name} has no {dtype}. "
            f"Choose a dtype that {operator.name} takes there: {usable or 'none'}."
        )
    return kernel
