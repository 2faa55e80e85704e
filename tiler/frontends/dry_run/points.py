"""The points that a project file serves, numbered in order, and its expressions at each."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from math import prod
from typing import Any

from tiler.frontends.dry_run.project_file import ProjectFile
from tiler.frontends.kernel_file.formula import Scope, Term
from tiler.frontends.kernel_file.reader import check_names
from tiler.inputs.several import several
from tiler.ir.check import Check
from tiler.ir.chip import Chip
from tiler.ir.dtypes import find_dtype
from tiler.ir.errors import InputError
from tiler.ir.expr import Expr, as_expr, var
from tiler.ir.given import Given
from tiler.ir.grid import Grid
from tiler.ir.sizes import parse_size
from tiler.ir.tape import Tape

MOST_POINTS = 2_000_000
MOST_SERIES = 10_000


@dataclass(frozen=True, eq=False)
class Series:
    """Points that differ only in whole numbers."""

    words: Mapping[str, Any]
    """The params that are no whole numbers: dtypes, texts and fractions."""
    grid: Grid


class Points:
    def __init__(self, file: ProjectFile) -> None:
        self._names = file.names
        check_names([*(Given(name, None) for name in self._names), *file.lets])
        self.series = _list_series(file)
        self._ends = list(accumulate(series.grid.size for series in self.series))
        self.size = self._ends[-1]
        if self.size > MOST_POINTS:
            raise InputError(
                f"{file.file}:1: {self.size:,} points are more than the limit of {MOST_POINTS:,} "
                "for a project. Give a range a larger step, or list the shapes that are served."
            )

    def locate(self, index: int) -> tuple[Series, dict[str, int]]:
        at = bisect_right(self._ends, index)
        series = self.series[at]
        return series, series.grid.at(index - self._ends[at] + series.grid.size)

    def show(self, index: int) -> dict[str, Any]:
        """A point, in the user's terms."""
        series, numbers = self.locate(index)
        values = {**series.words, **numbers}
        return {name: values[name] for name in self._names}


def _list_series(file: ProjectFile) -> list[Series]:
    found: list[Series] = []
    for row in file.rows or ((),):
        named = {given.name: given for given in (*file.params, *row)}
        if missing := [name for name in file.names if name not in named]:
            raise InputError(
                f"{row[0].place if row else file.file}: a shape lacks {missing[0]}, which another "
                "has. Add it there, or give it a default in `params`."
            )
        values = {name: _read_values(given) for name, given in named.items()}
        numbers = {name: each for name, each in values.items() if type(each[0]) is int}
        words = {name: each for name, each in values.items() if name not in numbers}
        if len(found) + prod(map(len, words.values())) > MOST_SERIES:
            raise InputError(
                f"{file.file}:1: more than the limit of {MOST_SERIES:,} shapes and dtypes."
            )
        for chosen in product(*words.values()):
            found.append(Series(dict(zip(words, chosen, strict=True)), Grid(numbers)))
    return found


def _read_values(given: Given) -> Sequence[Any]:
    """Whole numbers if that is what they are, and else as they were given."""
    label = given.label(f"--set {given.name}")
    if given.value is None:
        raise InputError(f"{label} has no value. Give it one, or a range as {{min: 1, max: 4096}}.")
    values = several(given, label)
    if isinstance(values, range):
        return values
    if all(map(_is_word, values)) or any(map(_is_fraction, values)):
        return values
    return tuple(dict.fromkeys(parse_size(value, label) for value in values))


def _is_word(value: object) -> bool:
    return isinstance(value, bool) or str(value).strip()[:1].isalpha()


def parse_float(value: object) -> float | None:
    try:
        return float(str(value))
    except ValueError:
        return None


def _is_fraction(value: object) -> bool:
    number = parse_float(value)
    return number is not None and not number.is_integer()


class Formulas:
    """Gathers the expressions of one series, to evaluate them all at once at each point."""

    def __init__(self, file: ProjectFile, series: Series, chip: Chip) -> None:
        self._words = series.words
        self._guards: list[Check] = []
        self._scope = Scope(self._guards)
        self._scope.terms["cube_cores"] = Term(as_expr(chip.cores))
        self._scope.terms["vector_cores"] = Term(as_expr(chip.vector_cores))
        self._scope.terms.update({name: Term(var(name)) for name in series.grid.ranges})
        for name, word in series.words.items():
            if dtype := find_dtype(word):
                self._scope.dtypes[name] = dtype
            elif str(word).lower() in ("true", "false"):
                self._scope.terms[name] = self._scope.term(str(word).lower(), "")
        for given in file.lets:
            self._scope.define(*given)
        self._expressions: list[Expr] = []
        self._tape: Tape | None = None

    @property
    def used(self) -> set[str]:
        """The params that something has referred to."""
        return self._scope.used

    def knows(self, name: str) -> bool:
        """Whether an expression may use it."""
        return name in self._scope.terms or name in ("true", "false")

    def find_word(self, value: object) -> Any:
        """The value of the param that it names, if that is a word, and else itself."""
        if isinstance(value, str) and value in self._words:
            self._scope.used.add(value)
            return self._words[value]
        return value

    def add(self, value: object, place: str) -> int:
        """Reads an expression. Gives its position among the results of `evaluate`."""
        try:
            self._expressions.append(self._scope.number(value, place))
        except InputError as error:
            if not isinstance(value, str):
                raise
            raise self._explain_name(value.strip(), place, error) from None
        self._tape = None
        return len(self._expressions) - 1

    def _explain_name(self, text: str, place: str, error: InputError) -> InputError:
        """A name alone that cannot be read is a param that lacks whole numbers."""
        if text in self._words:
            return InputError(f"{place}: {text} is {self._words[text]}, which is no whole number.")
        if text.isidentifier():
            return InputError(f"{error} Or give it values, in `params` or with --set {text}=1:64.")
        return error

    def evaluate(self, numbers: Mapping[str, int]) -> list[int]:
        if self._tape is None:
            self._tape = Tape([*self._expressions, *(guard.holds for guard in self._guards)])
        results = self._tape(numbers)
        for guard, holds in zip(self._guards, results[len(self._expressions) :], strict=True):
            if not holds:
                breach = guard.explain(numbers)
                point = " ".join(f"{name}={value}" for name, value in numbers.items())
                raise InputError(f"{guard.place}: {breach.message} at {point}. Fix: {breach.fix}.")
        return results
