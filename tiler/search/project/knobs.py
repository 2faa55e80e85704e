"""The names that the tuner may change, and the places in the user's source that they stand for."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tiler.frontends.dry_run import sources
from tiler.frontends.dry_run.definitions import (
    Setting,
    Standing,
    blank_comments,
    find_settings,
    list_set_names,
)
from tiler.frontends.dry_run.edits import read_exactly
from tiler.frontends.dry_run.program import Program
from tiler.frontends.dry_run.project_keys import FREE_KEYS
from tiler.frontends.dry_run.records import Place
from tiler.inputs.entries import items, keyed
from tiler.inputs.several import several
from tiler.inputs.yaml_file import YamlMap
from tiler.ir.errors import InputError, nearest
from tiler.ir.given import Given, find_name, line_of, name_key
from tiler.ir.sizes import parse_size
from tiler.search.project.asking import Question

PLATFORM_UB, PLATFORM_CORES = "platform_ub", "platform_cores"
_UB_SIXTEENTHS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 15, 16)
_CORE_TWELFTHS = (0, 1, 2, 3, 4, 6, 8, 10, 11, 12)
_MOST_LISTED = 12
_WORD = re.compile(r"[A-Za-z_][\w:]*|-?\d+\.\d*(e-?\d+)?f?")

Value: TypeAlias = int | str


@dataclass(frozen=True)
class Knob:
    name: str
    kind: Literal["source", "let", "platform"]
    values: Sequence[Value]
    present: Value
    """Its value as the source stands, or the expression that gives it."""
    is_pinned: bool = False
    settings: tuple[Setting, ...] = ()

    @property
    def places(self) -> list[Place]:
        return [setting.place for setting in self.settings]


def read_codes(files: Sequence[str], question: Question) -> dict[str, str]:
    """The texts of those files that are for this chip, with their comments blanked."""
    own = (file for file in files if not sources.is_for_other_chip(file, question.chip))
    return {file: blank_comments(read_exactly(file)) for file in own}


def list_knobs(question: Question, program: Program, only_pinned: bool = False) -> list[Knob]:
    """Those of `free` and `--set`. If there are none, the two that the platform gives any host."""
    free = {given.name: _split_entry(given) for given in question.asked.free}
    pinned = set()
    for pin in question.pins:
        name = find_name(pin.name, [*free, PLATFORM_UB, PLATFORM_CORES]) or pin.name
        free[name] = pin._replace(name=name), free[name][1] if name in free else None
        pinned.add(name)
    codes = read_codes([*program.host_files, *program.kernel_files], question)
    knobs = []
    for name, (given, at) in free.items():
        if name in pinned or not only_pinned:
            kind, present, settings = _locate(given, at, question, codes)
            knobs.append(Knob(name, kind, _read_values(given), present, name in pinned, settings))
    if not (question.asked.free or question.asked.launch or only_pinned):
        knobs += [knob for knob in _list_platform_knobs(question) if knob.name not in pinned]
    for knob in knobs:
        if knob.kind == "platform":
            _check_platform_values(knob, question)
    return knobs


def _split_entry(given: Given) -> tuple[Given, Given | None]:
    """Its values, and its `at` if it has one."""
    if not isinstance(given.value, YamlMap):
        return given, None
    keys = keyed(given, FREE_KEYS)
    at = keys.pop("at", None)
    if "values" in keys and len(keys) > 1:
        raise InputError(f"{given.place}: give {given.name} `values` or a range, and not both.")
    values = keys["values"].value if "values" in keys else {k: v.value for k, v in keys.items()}
    return given._replace(value=values), at


def _read_values(given: Given) -> Sequence[Value]:
    label = given.label(f"--set {given.name}")
    if given.value is None:
        raise InputError(f"{label} has no values. List them, or give {{min: 256, max: 4096}}.")
    listed = several(given, label)
    if isinstance(listed, range):
        return listed
    values = dict.fromkeys(_read_value(value, label) for value in listed)
    numbers = sorted(value for value in values if isinstance(value, int))
    return [*numbers, *(value for value in values if isinstance(value, str))]


def _read_value(value: object, label: str) -> Value:
    """It goes into C++, so it is a number or one word."""
    text = str(value).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    return text if _WORD.fullmatch(text) else parse_size(value, label)


def _list_platform_knobs(question: Question) -> list[Knob]:
    chip = question.chip
    capacity, step = chip.memory("ub").capacity, chip.vectors_per_core
    sizes = [capacity * parts // 16 for parts in _UB_SIXTEENTHS]
    cores = sorted({max(chip.cores * parts // 12, 1) * step for parts in _CORE_TWELFTHS})
    return [
        Knob(PLATFORM_UB, "platform", sizes, capacity),
        Knob(PLATFORM_CORES, "platform", cores, chip.vector_cores),
    ]


def _check_platform_values(knob: Knob, question: Question) -> None:
    step = question.chip.vectors_per_core if knob.name == PLATFORM_CORES else 1
    least = step if knob.name == PLATFORM_CORES else 1024
    for value in knob.values:
        if isinstance(value, str) or value % step or not least <= value <= int(knob.present):
            multiples = f", in steps of {step}" if step > 1 else ""
            raise InputError(
                f"{knob.name} cannot be {value}. Keep it from {least:,} to "
                f"{int(knob.present):,}{multiples}."
            )


def _locate(
    given: Given, at: Given | None, question: Question, codes: Mapping[str, str]
) -> tuple[Literal["source", "let", "platform"], Value, tuple[Setting, ...]]:
    file, name = question.asked, given.name
    label = given.label(f"--set {name}")
    for knob in [] if file.launch else _list_platform_knobs(question):
        if knob.name == name:
            return "platform", knob.present, ()
    for let in file.lets:
        if let.name == name:
            setting = _locate_let(let)
            return "let", _show_present([setting]), (setting,)
    if name in file.names:
        raise InputError(f"{label} is a param too. Rename the param, or move it to `let`.")
    if any(each.partition("=")[0] == name for each in file.project.define):
        raise InputError(f"{label} is set by `define`, so the source has no value to change.")
    settings = find_settings(name, codes) if re.fullmatch(r"[A-Za-z_]\w*", name) else []
    if not settings:
        raise _explain_absence(name, label, question, codes)
    chosen = _choose_settings(settings, at, label, question)
    return "source", _show_present(chosen), tuple(chosen)


def _locate_let(let: Given) -> Setting:
    file, line = line_of(let.place)
    text = read_exactly(file)
    start = sum(len(each) + 1 for each in text.split("\n")[: line - 1])
    value = re.escape(str(let.value))
    pattern = rf"""(?i)\b{let.name}["']?\s*:\s*("{value}"|'{value}'|{value})"""
    found = re.compile(pattern).search(text, start)
    if found is None:
        raise InputError(f"{let.place}: write {let.name} on one line, so that it can be changed.")
    place = Place(os.path.abspath(file), line)
    return Setting(place, *found.span(1), str(let.value), Standing.DECLARED)


def _show_present(settings: Sequence[Setting]) -> Value:
    values = list(dict.fromkeys(s.value if s.number is None else s.number for s in settings))
    return values[0] if len(values) == 1 else " and ".join(map(str, values))


def _explain_absence(
    name: str, label: str, question: Question, codes: Mapping[str, str]
) -> InputError:
    from difflib import get_close_matches

    folder = question.asked.project.folder
    own = {file: code for file, code in codes.items() if file.startswith(folder)}
    names = sorted({*list_set_names(own or codes), *question.asked.names})
    near = nearest(name, names, closeness=0.7)
    listed = get_close_matches(name, names, _MOST_LISTED, cutoff=0)
    return InputError(
        f"{label} matches no constant, macro, template argument or local of the source."
        + (f" Did you mean '{near}'?" if near else "")
        + (f" The nearest names are: {', '.join(listed)}." if listed else "")
    )


def _choose_settings(
    settings: Sequence[Setting], at: Given | None, label: str, question: Question
) -> list[Setting]:
    """The operator's own files come before those that it shares."""
    folder = question.asked.project.folder

    def rank(setting: Setting) -> tuple[bool, Standing]:
        return not setting.place.file.startswith(folder + os.sep), setting.standing

    def show(some: Sequence[Setting]) -> str:
        places = (f"{os.path.relpath(s.place.file, folder)}:{s.place.line}" for s in some)
        return ", ".join(f"{place} ({s.value[:40]})" for place, s in zip(places, some, strict=True))

    surest = [each for each in settings if rank(each) == min(map(rank, settings))]
    if at is None and len(surest) > 1:
        first = f"{os.path.basename(surest[0].place.file)}:{surest[0].place.line}"
        raise InputError(
            f"{label} is set in {len(surest)} places: {show(surest)}. In `free`, add `at: all` to "
            f"change them together, or choose as in {{values: [1, 2], at: {first}}}."
        )
    if at is None or name_key(at.value) == "all":
        return surest
    chosen: list[Setting] = []
    for wanted in items(at):
        named = [each for each in settings if _is_at(each.place, str(wanted.value))]
        if not named:
            raise InputError(f"{label} is not set at {wanted.value}, but at {show(settings)}.")
        chosen += [each for each in named if rank(each) == min(map(rank, named))]
    return list(dict.fromkeys(chosen))


def _is_at(place: Place, wanted: str) -> bool:
    """`wanted` is the end of a path, with a line or without."""
    file, _, line = wanted.partition(":")
    is_file = place.file.endswith(os.sep + os.path.normpath(file).lstrip(os.sep))
    return is_file and line.strip() in ("", str(place.line))
