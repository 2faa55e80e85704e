"""Every launch that a Triton file describes. Nothing that it leaves out is guessed."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from tiler.frontends.kernel_file.formula import Scope
from tiler.frontends.triton_file.reader import TritonFile
from tiler.frontends.triton_file.records import (
    IDLE_OPTIONS,
    OPTIONS,
    Launch,
    Parameter,
    Signature,
    Value,
    Values,
)
from tiler.frontends.triton_file.values import (
    TYPES,
    find_type,
    is_blank,
    looks_like_block,
    read_value,
    read_values,
)
from tiler.ir.check import Check
from tiler.ir.dtypes import find_dtype
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import Given, find_name

MAX_POINTS = 10_000
MAX_CANDIDATES = 1_000_000


class Points:
    """The file's values, held against the kernel's signature."""

    def __init__(self, file: TritonFile, signature: Signature) -> None:
        self.file, self.signature = file, signature
        self._parameters = {each.name: each for each in signature.parameters}
        own = [*file.params, *(given for row in file.rows for given in row)]
        self._mentioned = {
            word
            for given in (*file.args, *file.lets, *own)
            for word in re.findall(r"\w+", str(given.value))
        }
        self.names = list(
            dict.fromkeys([*self._parameters, *(g.name for g in (*own, *file.free)), *OPTIONS])
        )
        """Those that `--set` may give."""
        self._pins = {
            name: pin._replace(name=name)
            for pin in file.pins
            if (name := find_name(pin.name, self.names))
        }
        self._args = {given.name: given for given in file.args if given.name not in self._pins}
        self._lets = [given for given in file.lets if given.name not in self._pins]
        self._refuse_strangers(own)
        self._refuse_repeats(own)
        self._refuse_blanks(own)
        self._refuse_formulas(own)
        self.free = {given.name: self._read_free(given) for given in file.free}
        """The values that each block size may take, from the least."""

    def _refuse_strangers(self, own: Sequence[Given]) -> None:
        kind = f"argument of {self.file.name}"
        for given in self.file.args:
            if given.name not in self._parameters:
                raise unknown(kind, given.name, self._parameters, given.place)
        known = {*self._parameters, *OPTIONS, *IDLE_OPTIONS, *self._mentioned}
        for given in (*own, *self.file.free, *self.file.lets):
            if given.name not in known:
                raise unknown(kind, given.name, self._parameters, given.place)

    def _refuse_repeats(self, own: Sequence[Given]) -> None:
        """Only `free` may repeat a name: `check` then takes the value that is in use today."""
        first = {given.name: given for given in own}
        for given in (*self.file.args, *self.file.lets):
            if given.name in first:
                raise InputError(
                    f"{given.place}: {given.name} is also given at {first[given.name].place}. "
                    "Keep one."
                )
            first[given.name] = given
        for given in self.file.free:
            if any(given.name == each.name for each in self.file.lets):
                raise InputError(f"{given.place}: {given.name} is in `let` too. Keep one.")

    def _refuse_blanks(self, own: Sequence[Given]) -> None:
        file = self.file
        others = {*self._pins, *(given.name for given in file.free)}
        blanks = [
            given
            for given in (*file.args, *own)
            if is_blank(given.value) and given.name not in others
        ]
        if blanks:
            raise self._ask_for([given.name for given in blanks], blanks[0].place)

    def _refuse_formulas(self, own: Sequence[Given]) -> None:
        """Outside `let`, one would reach the kernel as text."""
        for given in (*self.file.args, *own):
            text = given.value.lstrip("* ") if isinstance(given.value, str) else ""
            if re.search(r"[-+*/%(]", text) and set(re.findall(r"\w+", text)) & set(self.names):
                raise InputError(
                    f"{given.place}: a formula belongs in `let`. Move this entry there, as in: "
                    f"let: {{{given.name}: {json.dumps(text)}}}"
                )

    def _ask_for(self, names: Sequence[str], place: str = "") -> InputError:
        args = [n for n in names if n in self._parameters and not self._parameters[n].is_constexpr]
        params = [name for name in names if name not in args]
        parts = []
        if args:
            entries = ", ".join(f"{name}: TYPE" for name in args)
            parts.append(
                f'`args: {{{entries}}}`, where a pointer is like "*fp16" or None, a number is '
                "like i32 or fp32, and a stride that is always 1 is 1"
            )
        if params:
            parts.append(f"`params: {{{', '.join(f'{name}: VALUE' for name in params)}}}`")
        place = place or self.file.find_place("args" if args else "params")
        why = ""
        if self.signature.faults and params:
            why = f" {self.signature.faults} To load them, {self.signature.remedy}."
        return InputError(
            f"{place}: {self.file.name} needs {', '.join(names)}, which can change the verdict. "
            f"Fill in {'; and '.join(parts)}.{why}"
        )

    def list_candidates(self) -> dict[str, Sequence[int]]:
        """What `plan` chooses among: `free`, with `--set` on top."""
        pinned = {
            name: self._read_free(pin) for name, pin in self._pins.items() if name in self.free
        }
        return self.free | pinned

    def _read_free(self, given: Given) -> Sequence[int]:
        values = read_values(given)
        label = given.label(f"--set {given.name}")
        if len(values) > MAX_CANDIDATES:
            raise InputError(f"{label}: more than {MAX_CANDIDATES:,} values. Take a larger step.")
        sizes = sorted(value for value in values if type(value) is int and value > 0)
        if len(sizes) < len(values):
            raise InputError(f"{label}: a free name is a block size, a whole number from 1 up.")
        return sizes

    def list_points(self, without_free: bool = False) -> list[dict[str, Value]]:
        """Each combination of params, with each of the autotuner's configs.

        What the file gives takes the place of a config's value.
        """
        skipped = {*IDLE_OPTIONS, *(self.free if without_free else ())}
        taken = {*skipped, *self._args, *(given.name for given in self._lets)}
        points: dict[str, dict[str, Value]] = {}
        for params in self._combine_params(skipped):
            for config in self.signature.configs or [{}]:
                rest = {n: v for n, v in config.items() if n not in params and n not in taken}
                points[repr((params, sorted(rest.items())))] = {**params, **rest}
            if len(points) > MAX_POINTS:
                raise self._refuse_many()
        return list(points.values())

    def _combine_params(self, skipped: set[str]) -> Iterator[dict[str, Value]]:
        for row in self.file.rows or [()]:
            givens = {given.name: given for given in (*self.file.params, *row)} | self._pins
            axes = {
                name: read_values(given)
                for name, given in givens.items()
                if name not in skipped and not (name in self.free and is_blank(given.value))
            }
            if math.prod(map(len, axes.values())) > MAX_POINTS:
                raise self._refuse_many()
            for values in product(*axes.values()):
                yield dict(zip(axes, values, strict=True))

    def _refuse_many(self) -> InputError:
        return InputError(
            f"{self.file.find_place('params')}: more than {MAX_POINTS:,} combinations, each of "
            "which takes a compile. List the values that you serve."
        )

    def list_unset_free(self, point: Values) -> list[str]:
        return [name for name in self.free if name not in point and name not in self._args]

    def make_launch(self, point: Values) -> Launch:
        known = self.derive(point)
        launch = Launch({}, {}, {name: known[name] for name in OPTIONS if name in known})
        missing = []
        for parameter in self.signature.parameters:
            name = parameter.name
            if name in known:
                self._add_argument(launch, parameter, Given(name, known[name]), known)
            elif name in self._args:
                self._add_argument(launch, parameter, self._args[name], known)
            elif not parameter.has_default and name not in self.signature.heuristics:
                missing.append(name)
        if missing:
            raise self._ask_for(missing)
        return launch

    def _add_argument(
        self, launch: Launch, parameter: Parameter, given: Given, known: Values
    ) -> None:
        name = parameter.name
        place = given.place or self._find_place(name)
        value = read_value(given.value, f"{place}: {name}")
        if isinstance(value, str) and (word := value.lstrip("* ")) in known and word != name:
            value = f"*{known[word]}" if value.startswith("*") else known[word]
            if parameter.is_constexpr and (dtype := find_type(value)):
                value = f"tl.{dtype}"
        if parameter.is_constexpr or not isinstance(value, str):
            launch.values[name] = value
        elif value.lower() == "none":
            launch.values[name] = None
        elif found := find_type(value):
            launch.types[name] = found
        else:
            stars = "*" if value.startswith("*") else ""
            raise unknown(f"type for {name}", value, [stars + each for each in TYPES], place)

    def _find_place(self, name: str) -> str:
        givens = (*self.file.params, *self.file.lets)
        return next((g.place for g in givens if g.name == name), self.file.find_place("params"))

    def derive(self, point: Values) -> dict[str, Value]:
        """The point, with the values of `let`."""
        known = dict(point)
        for given in self._lets:
            if given.name not in point:
                known[given.name] = evaluate(given, known)
        return known

    def list_blocks(self, point: Values) -> list[str]:
        """The names to try smaller values of: those in `free`, or else the likely ones."""
        values = {**self.make_launch(point).values, **point}
        sizes = [name for name, value in values.items() if type(value) is int and value > 1]
        sides = [name for name in sizes if name in self.signature.sides]
        tuned = {name for config in self.signature.configs for name in config}
        named = [name for name in sides if name in tuned or looks_like_block(name)]
        return [name for name in sizes if name in self.free] or named or sides

    def find_width(self, block: str, point: Values) -> int | None:
        """How many elements a block size slices there, if the source and the file say."""
        if block not in self.signature.widths:
            return None
        value = self.make_launch(point).values.get(self.signature.widths[block].name)
        return value if type(value) is int else None

    def list_ignored(self) -> list[str]:
        """What the autotuner's configs set, that is no argument and no known launch option."""
        known = {*self._parameters, *OPTIONS, *IDLE_OPTIONS}
        return sorted({name for config in self.signature.configs for name in config} - known)

    def list_defaults(self, launch: Launch) -> list[str]:
        """The arguments that are left to the kernel's own defaults."""
        given = {*launch.types, *launch.values, *self.signature.heuristics}
        return [name for name in self._parameters if name not in given]


def evaluate(given: Given, values: Mapping[str, object]) -> int | bool:
    """An expression of `let` or `maximize`."""
    guards: list[Check] = []
    scope = Scope(guards)
    for name, value in values.items():
        if isinstance(value, int):
            scope.terms[name] = scope.term(value, given.place)
        elif dtype := find_dtype(str(value).removeprefix("tl.")):
            scope.dtypes[name] = dtype
    term = scope.term(given.value, given.place)
    if not all(guard.holds.at({}) for guard in guards):
        at = " ".join(f"{name}={values[name]}" for name in sorted(scope.used & values.keys()))
        raise InputError(
            f"{given.place}: `{given.value}` has no value at {at}. Check its divisors."
        )
    result = term.expr.at({})
    return bool(result) if term.is_condition else int(result)
