"""Matches the values that the user gives to the variables of an analysis."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

from tiler.frontends.ascendc.analysis import Analysis, Version
from tiler.frontends.ascendc.arithmetic import TRUE
from tiler.frontends.ascendc.branches import rewritten
from tiler.frontends.ascendc.events import Symbol
from tiler.frontends.ascendc.names import KEY
from tiler.ir.expr import Expr

KEY_NAMES = (KEY, "tiling_key")
ALIASES = {"GetBlockNum": "block_dim", KEY: "tiling_key"}
SHOWN_NAMES = 8


def list_spellings(variable: str) -> list[str]:
    """A field may be given by its bare name or, to tell it from another, with its path."""
    words = variable.split(".")
    spellings = ["_".join(words[at:]) for at in range(len(words))]
    return [*spellings, ALIASES[variable]] if variable in ALIASES else spellings


def list_input_names(analysis: Analysis) -> set[str]:
    """Every spelling of everything that comes from outside."""
    inputs = [name for name, symbol in analysis.symbols.items() if symbol.kind != "unknown"]
    if analysis.keys:
        inputs.append(KEY)
    return {spelling for name in inputs for spelling in list_spellings(name)}


def join_names(names: Iterable[str]) -> str:
    every = sorted(set(names))
    return ", ".join([*every[:SHOWN_NAMES], "..."] if len(every) > SHOWN_NAMES else every)


class Supplied:
    def __init__(self, analysis: Analysis, given: Mapping[str, Expr], inputs: set[str]) -> None:
        """`inputs` are the names that mean something from outside. Any other name may stand for a
        value that was not followed."""
        self.analysis, self.inputs = analysis, inputs
        self.symbols = dict(analysis.symbols)
        if analysis.keys:
            self.symbols[KEY] = Symbol("launch", "tiling_key")
        self.names: dict[str, str] = {}
        """For each variable that has a value, the name that it was given by."""
        for variable, symbol in self.symbols.items():
            if symbol.kind != "unknown":
                spellings = list_spellings(variable)
            else:
                spellings = [] if symbol.label in inputs else [symbol.label]
            if name := next((each for each in spellings if each in given), None):
                self.names[variable] = name
        self.values = {variable: given[name] for variable, name in self.names.items()}
        self.known = frozenset(name for value in self.values.values() for name in value.names)
        """The variables of the kernel that the values are written in."""
        self.types = {name for name, symbol in self.symbols.items() if symbol.is_type}
        self.used: set[str] = set()
        """The variables whose values have entered a formula."""
        self._filled: dict[Expr, Expr] = {}

    def fill(self, expr: Expr) -> Expr:
        """With the given values in place of the variables that they are for."""
        self.used |= expr.names & self.values.keys()
        return rewritten(expr, self.values, memo=self._filled)

    def test_key(self, version: Version) -> Expr:
        """Where that version of the file is the one that runs."""
        if KEY not in self.values:
            return TRUE
        self.used.add(KEY)
        if version.build.key is not None:
            return self.values[KEY].eq(version.build.key)
        return self._is_other_key

    @cached_property
    def _is_other_key(self) -> Expr:
        test = TRUE
        for key in sorted(self.analysis.keys):
            test &= ~self.values[KEY].eq(key)
        return test

    def find_unfollowed(self, names: Iterable[str]) -> list[Symbol]:
        """Those of the variables that have no value because code was not followed."""
        symbols = (self.symbols[name] for name in sorted(set(names) - self.known))
        return [each for each in symbols if each.kind == "unknown"]

    def spell(self, variable: str) -> str:
        """The shortest name that `--set` takes for it."""
        symbol = self.symbols[variable]
        bare = variable.rpartition(".")[2]
        if symbol.kind != "input":
            return symbol.label
        namesakes = sum(other.rpartition(".")[2] == bare for other in self.symbols)
        return list_spellings(variable)[0] if namesakes > 1 else bare

    def write_options(self, variables: Iterable[str]) -> str:
        """The `--set` options for them, to be filled in."""
        by_kind = sorted({(each not in self.types, self.spell(each)) for each in variables})
        return " ".join(f"--set {name}={'N' if number else 'half'}" for number, name in by_kind)
