"""Finds a chip by name or path, and follows its profile's `extends:` down to a whole one."""

import os
from copy import copy
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from tiler.inputs.chip_names import list_spellings, spelling, suggest_chip, warn_if_ambiguous
from tiler.inputs.chip_settings import Settings, build_chip, override, read_settings
from tiler.inputs.yaml_file import YamlMap, read_yaml
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

FORMAT = 1
MAX_EXTENDS = 16

_FOLDER = import_module("tiler.chips").__path__[0]
_SUFFIXES = (".yaml", ".yml", ".ini")


class ChipProfile(NamedTuple):
    """A file's constants on top of all that it extends."""

    name: str
    title: str
    aliases: tuple[str, ...]
    settings: Settings
    references: dict[str, str]
    accuracy: dict[str, dict[str, float]]
    """Its own: other constants would have other errors."""
    bases: tuple[str, ...]
    covered: dict[str, dict[str, list[Any]]]


def load_chip(name_or_path: str | int | os.PathLike[str] | Chip, place: str = "") -> Chip:
    """A bundled chip by any of its names, or the chip in a profile or CANN `.ini` file.

    `place` is the `file:line` that named it, for the error if there is no such chip.
    """
    if isinstance(name_or_path, Chip):
        return name_or_path
    text = os.fspath(name_or_path) if isinstance(name_or_path, os.PathLike) else str(name_or_path)
    if isinstance(name_or_path, os.PathLike) or is_chip_file(text, ""):
        return _chip(_read(text, ()), text, file=text)
    return _bundled_chip(_bundled_name(text, place))


def bundled_chips() -> list[Chip]:
    """The main chips, each of which has a profile to itself, in order of name."""
    return [_bundled_chip(name) for name in _main_names()]


def bundled_parts() -> list[Chip]:
    """The vendor's other parts, each a main chip with a few changes, in order of name."""
    return [_bundled_chip(name) for name in sorted(_part_documents())]


def bundled_names() -> tuple[str, ...]:
    """The names of the main chips and of the other parts."""
    return (*_main_names(), *_part_documents())


def _find_bundled(name: str) -> str | None:
    """The bundled chip that has this name or alias, however the vendor spells it."""
    wanted = spelling(name)
    names = _main_names()
    for each in names:
        if spelling(each) == wanted:
            return each
    # An alias is usually the start of its chip's name, so this order opens the fewest files.
    for each in sorted(names, key=lambda each: not spelling(each).startswith(wanted)):
        if wanted in map(spelling, _aliases(_bundled_document(each))):
            return each
    for each in bundled_names():
        if wanted in list_spellings(each, _aliases(_bundled_document(each))):
            return each
    return None


def is_chip_file(text: str, folder: str) -> bool:
    """A bundled name wins over a file that happens to be called the same."""
    if text.lower().endswith(_SUFFIXES) or os.path.dirname(text):
        return True
    return os.path.isfile(os.path.join(folder, text)) and _find_bundled(text) is None


def _bundled_name(text: str, place: str) -> str:
    name = _find_bundled(text)
    if name is None:
        near = suggest_chip(text, bundled_chips() + bundled_parts())
        where = f"{place}: " if place else ""
        hint = f" Did you mean '{near}'?" if near else ""
        raise InputError(
            f"{where}unknown chip {text!r}.{hint} Choose from: {', '.join(_main_names())}, or "
            "another part that `tiler chips` lists. Or give the path of a profile or of a CANN "
            ".ini file."
        )
    warn_if_ambiguous(text)
    return name


@cache
def _main_names() -> tuple[str, ...]:
    files = sorted(os.listdir(_FOLDER))
    return tuple(file.removesuffix(".yaml") for file in files if file.endswith(".yaml"))


@cache
def _part_documents() -> dict[str, YamlMap]:
    """Each file in parts/ is a list of profiles, and each of those has several `names`."""
    folder, documents = os.path.join(_FOLDER, "parts"), {}
    for file in sorted(each for each in os.listdir(folder) if each.endswith(".yaml")):
        for entry in read_yaml(os.path.join(folder, file)):
            for name in entry.pop("names"):
                documents[name] = copy(entry)
                documents[name]["name"] = name
    return documents


@cache
def _bundled_document(name: str) -> YamlMap:
    if name in _main_names():
        return _document(os.path.join(_FOLDER, f"{name}.yaml"))
    return _part_documents()[name]


@cache
def _bundled_profile(name: str) -> ChipProfile:
    return _resolve(_bundled_document(name), ())


@cache
def _bundled_chip(name: str) -> Chip:
    return _chip(_bundled_profile(name), name, file=None)


def _chip(profile: ChipProfile, place: str, file: str | None) -> Chip:
    keys = ("name", "title", "aliases", "accuracy", "bases", "covered")
    about = {key: getattr(profile, key) for key in keys}
    return build_chip(profile.settings, place, file=file, **about)


def _read(file: str, chain: tuple[str, ...]) -> ChipProfile:
    """A user's file. `chain` holds the files that are waiting for it through `extends:`."""
    if not file.lower().endswith(".ini"):
        return _resolve(_document(file), chain)
    from tiler.inputs.cann_ini import PlatformFile  # start-up need not pay for it

    platform = PlatformFile(file)
    same = [part for part in bundled_parts() if spelling(part.name) == spelling(platform.soc)]
    base = platform.nearest([chip for chip in bundled_chips() + same if not chip.gpu])
    parent = _bundled_profile(base.name)
    settings = override(parent.settings, platform.settings(base))
    title = f"{platform.soc} (based on {base.name})"
    return ChipProfile(platform.soc, title, (), settings, parent.references, {}, (base.name,), {})


def _document(file: str) -> YamlMap:
    document = read_yaml(file)
    if not isinstance(document, YamlMap) or not document:
        raise InputError(f"{file}:1: a chip profile is a mapping, such as 'extends: 910b'.")
    version = document.get("format", FORMAT)
    if type(version) is not int or version < 1:
        raise InputError(f"{document.place('format')}: format must be the number {FORMAT}.")
    if version > FORMAT:
        raise InputError(
            f"{document.place('format')}: this profile is in format {version}, but this tiler "
            f"reads only format {FORMAT}. Upgrade tiler."
        )
    return document


def _resolve(document: YamlMap, chain: tuple[str, ...]) -> ChipProfile:
    name = _text(document, "name") or os.path.splitext(os.path.basename(document.file))[0]
    if "extends" in document:
        parent = _parent(document, (*chain, document.file))
        title = f"{name} (based on {parent.name})"
    else:
        parent = ChipProfile("", "", (), {}, {}, {}, (), {})
        title = name
    references = parent.references | _references(document)
    settings = override(parent.settings, read_settings(document, references))
    title, bases = _text(document, "title") or title, (parent.name, *parent.bases)
    return ChipProfile(
        name,
        title,
        _aliases(document),
        settings,
        references,
        _accuracy(document),
        bases,
        _read_covered(document),
    )


def _parent(document: YamlMap, chain: tuple[str, ...]) -> ChipProfile:
    place, folder = document.place("extends"), os.path.dirname(document.file)
    target = _text(document, "extends")
    if not target:
        raise InputError(f"{place}: extends needs a chip's name or a file's path.")
    if not is_chip_file(target, folder):
        return _bundled_profile(_bundled_name(target, place))
    file = os.path.join(folder, os.path.expanduser(target))
    if not os.path.isfile(file):
        raise InputError(f"{place}: cannot extend {file}: there is no such file.")
    if any(os.path.samefile(file, each) for each in chain):
        raise InputError(f"{place}: profiles extend each other: {' -> '.join((*chain, file))}.")
    if len(chain) > MAX_EXTENDS:
        raise InputError(f"{place}: more than the limit of {MAX_EXTENDS} levels of extends.")
    return _read(file, chain)


def _text(document: YamlMap, key: str) -> str:
    """One line of text. YAML reads a name such as 950 as a number."""
    value = document.get(key)
    if value is None:
        return ""
    if type(value) not in (str, int) or any(c < " " for c in str(value).strip()):
        raise InputError(f"{document.place(key)}: {key} must be one line of text.")
    return str(value).strip()


def _aliases(document: YamlMap) -> tuple[str, ...]:
    aliases = document.get("aliases", [])
    if not isinstance(aliases, list) or any(type(each) not in (str, int) for each in aliases):
        raise InputError(f"{document.place('aliases')}: aliases must be a list of names.")
    return tuple(map(str, aliases))


def _accuracy(document: YamlMap) -> dict[str, dict[str, float]]:
    stated, keys = document.get("accuracy") or {}, ("rows", "median_error", "p90_error")
    if not isinstance(stated, dict) or not all(
        isinstance(score, dict) and all(type(score.get(key)) in (int, float) for key in keys)
        for score in stated.values()
    ):
        raise InputError(
            f"{document.place('accuracy')}: accuracy must give each operator's {', '.join(keys)}."
        )
    return {op: {key: score[key] for key in keys} for op, score in stated.items()}


def _read_covered(document: YamlMap) -> dict[str, dict[str, list[Any]]]:
    """What the measurements behind each stated error cover, where the profile says."""
    stated = document.get("accuracy") or {}
    covered = {op: score["covers"] for op, score in stated.items() if "covers" in score}
    for op, options in covered.items():
        if not isinstance(options, dict) or not all(map(_is_one_kind, options.values())):
            raise InputError(
                f"{document.place('accuracy')}: the `covers` of {op} must give a list for each "
                "option, as in: covers: {m: [1, 4096], dtype: [fp16, bf16]}"
            )
    return covered


def _is_one_kind(values: object) -> bool:
    return isinstance(values, list) and len(set(map(type, values))) == 1


def _references(document: YamlMap) -> dict[str, str]:
    references = document.get("references", YamlMap())
    if not isinstance(references, YamlMap):
        raise InputError(f"{document.place('references')}: references must map tags to citations.")
    return {tag: _text(references, tag) for tag in references}
