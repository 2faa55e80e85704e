"""A chip's constants by dotted key, checked against the fields of `Chip` and built into one.

Profiles and `.ini` files are layers of such settings. The dataclasses are the schema, so a field
added to one of them is a profile key with no edit here.
"""

import re
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

from tiler.inputs.yaml_file import YamlMap
from tiler.ir.chip import BLOCK_BYTES, INSTRUCTIONS, MEMORIES, PIPES, Chip
from tiler.ir.dtypes import parse_dtype
from tiler.ir.errors import InputError, unknown
from tiler.ir.sizes import parse_size

PATHS = (
    "gm_to_l1",
    "gm_to_ub",
    "ub_to_gm",
    "l1_to_l0a",
    "l1_to_l0b",
    "l0c_to_gm",
    "l0c_to_ub",
    "ub_to_l1",
    "l1_to_bias",
    "l1_to_fb",
    "gm_to_smem",
    "smem_to_registers",
    "registers_to_gm",
)
HEADER = ("format", "extends", "references", "name", "title", "aliases", "accuracy")
"""The keys of a profile that are not constants."""
DEFAULT_SOURCE = "assumed: the default"

_NOT_CONSTANTS = (*HEADER, "sources", "bases", "file", "covered")
_TABLE_KEYS = {"memories": MEMORIES, "paths": PATHS, "vector.cycles": INSTRUCTIONS}
_REMOVABLE = ("memories", "paths", "cube.cycles")
_MAY_BE_ZERO = re.compile(
    r"overheads\..*|.*\.(head|latency|request_cycles|queueing|model_misses|row_overhead|ragged_cycles)"
    r"|vector\.(dequant|load)_cycles|system_workspace"
)
# Wide enough for any chip, narrow enough that cycle and byte counts stay within 64 bits.
_SMALLEST = 1e-3
_LARGEST = {
    "cores": 1024,
    "vectors_per_core": 8,
    "l2_usable": 1,
    "model_misses": 1,
    "l2_bytes": 1 << 40,
}
_LARGEST_OTHERWISE = 1 << 30


class Setting(NamedTuple):
    value: Any
    """None removes the memory, path or cube dtype that the key names."""
    source: str
    place: str


Settings = dict[str, Setting]


def read_settings(profile: YamlMap, references: Mapping[str, str]) -> Settings:
    """The constants that one profile states, each checked by itself."""
    settings: Settings = {}
    for name, entry in profile.items():
        if name not in HEADER:
            for key, setting in _walk(Chip, "", name, entry, profile.place(name), profile.file):
                if key in settings:
                    problem = f"{key} is also set at {settings[key].place}."
                    raise InputError(f"{setting.place}: {problem}")
                settings[key] = setting._replace(source=_cite(setting.source, references))
    return settings


def override(base: Settings, layer: Settings) -> Settings:
    """`base` with `layer` on top. A resized memory keeps its reserve; a removed one, no paths."""
    merged = dict(base)
    for key in [key for key, setting in layer.items() if setting.value is None]:
        doomed = [key]
        if key.startswith("memories."):
            memory = key.removeprefix("memories.")
            doomed += [f"paths.{path}" for path in PATHS if memory in path.split("_to_")]
        inside = tuple(f"{each}." for each in doomed)
        merged = {k: v for k, v in merged.items() if k != key and not k.startswith(inside)}
    for memory in MEMORIES:
        capacity, safe = f"memories.{memory}.capacity", f"memories.{memory}.safe"
        if capacity in layer and safe not in layer:
            merged[safe] = _safe_limit(layer[capacity], merged.get(capacity), merged.get(safe))
    return merged | {key: setting for key, setting in layer.items() if setting.value is not None}


def build_chip(settings: Settings, place: str, **identity: Any) -> Chip:
    """The chip that `settings` describe. `identity` gives its name, title, aliases and file."""
    sources: dict[str, str] = {}

    def build(kind: Any, key: str, default: object = MISSING) -> Any:
        if default is None and not any(name.startswith(f"{key}.") for name in settings):
            return None
        if is_dataclass(kind):
            return kind(**members(kind, key))  # type: ignore[operator]
        if get_origin(kind) is Mapping:
            names = _table_names(key, settings)
            return {name: build(get_args(kind)[1], f"{key}.{name}") for name in names}
        if key in settings:
            sources[key] = settings[key].source
            return settings[key].value
        if default is MISSING:
            fix = "Set it, or extend a chip that has it, as in 'extends: 910b'."
            raise InputError(f"{_nearest_place(key, settings) or place}: {key} is missing. {fix}")
        sources[key] = DEFAULT_SOURCE
        return default

    def members(kind: Any, key: str) -> dict[str, Any]:
        return {
            name: build(_kind(field), _join(key, name), field.default)
            for name, field in _fields(kind).items()
        }

    chip = Chip(**members(Chip, ""), sources=sources, **identity)
    _check_together(chip, settings)
    return chip


def constants(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each constant of a chip with its dotted key, in the order of the fields."""
    if is_dataclass(record):
        record = {name: getattr(record, name) for name in _fields(type(record))}
    if isinstance(record, Mapping):
        for name, member in record.items():
            yield from constants(member, _join(prefix, name))
    elif record is not None:
        yield prefix, record


def checked_number(key: str, value: object, place: str, *, whole: bool) -> float:
    """`value`, if it is a number that the constant `key` may take."""
    if whole and isinstance(value, str):
        value = parse_size(value, f"{place}: {key}")
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _wrong(key, "a whole number" if whole else "a number", value, place)
    name = key.rpartition(".")[2]
    smallest = 0 if _MAY_BE_ZERO.fullmatch(key) else 1 if whole else _SMALLEST
    largest = _LARGEST.get(name, _LARGEST_OTHERWISE)
    if not smallest <= value <= largest:
        raise _wrong(key, f"between {smallest} and {largest:,}", value, place)
    if not whole:
        return value
    if value != int(value):
        raise _wrong(key, "a whole number", value, place)
    if name in ("align", "request_bytes") and (value < BLOCK_BYTES or int(value).bit_count() > 1):
        raise _wrong(key, f"a power of two, at least {BLOCK_BYTES}", value, place)
    return int(value)


def _fields(kind: Any) -> dict[str, Field[Any]]:
    return {field.name: field for field in fields(kind) if field.name not in _NOT_CONSTANTS}


def _kind(field: Field[Any]) -> Any:
    """Its type, less the `| None` of a group that a profile may leave out."""
    return get_args(field.type)[0] if isinstance(field.type, UnionType) else field.type


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _wrong(key: str, wanted: str, value: object, place: str) -> InputError:
    if isinstance(value, dict | list):
        found = "a mapping" if isinstance(value, dict) else "a list"
    else:
        found = "empty" if value is None else reprlib.repr(value)
    return InputError(f"{place}: {key} must be {wanted}, not {found}.")


def _is_group(kind: Any) -> bool:
    return is_dataclass(kind) or get_origin(kind) is Mapping


def _walk(
    owner: Any, prefix: str, written: str, entry: Any, place: str, file: str
) -> Iterator[tuple[str, Setting]]:
    """The settings under the key `written` of a group. A dotted key stands for nested ones."""
    name, _, rest = written.partition(".")
    name, kind = _member(owner, prefix, name, place)
    key = _join(prefix, name)
    if rest:
        yield from _walk(kind, key, rest, entry, place, file)
    elif entry is None and prefix in _REMOVABLE:
        yield key, Setting(None, file, place)
    elif not _is_group(kind):
        yield key, _constant(kind, key, entry, place, file)
    elif isinstance(entry, YamlMap):
        for inner, value in entry.items():
            yield from _walk(kind, key, inner, value, entry.place(inner), file)
    else:
        example = next(
            iter(_fields(kind) if is_dataclass(kind) else _TABLE_KEYS.get(key, ["fp16"]))
        )
        raise _wrong(key, f"a mapping with keys such as '{example}'", entry, place)


def _member(owner: Any, prefix: str, name: str, place: str) -> tuple[str, Any]:
    """The proper name and the type of one key of a group."""
    if is_dataclass(owner):
        known = _fields(owner)
        if name not in known:
            choices = [*known] if prefix else [*HEADER, *known]
            raise unknown(f"{prefix} key".strip(), name, choices, place)
        return name, _kind(known[name])
    if not _is_group(owner):
        raise InputError(f"{place}: {prefix} is a constant, so it has no key {name!r}.")
    if prefix not in _TABLE_KEYS:
        name = parse_dtype(name, place, packed=True).name
    elif name not in _TABLE_KEYS[prefix]:
        raise unknown(f"{prefix} key", name, _TABLE_KEYS[prefix], place)
    return name, get_args(owner)[1]


def _constant(kind: Any, key: str, entry: Any, place: str, file: str) -> Setting:
    """A plain value, whose source is its file, or `{value: ..., source: ...}`."""
    if not isinstance(entry, YamlMap):
        return Setting(_checked(kind, key, entry, place), file, place)
    for name in entry:
        if name not in ("value", "source"):
            error = unknown(f"{key} key", name, ("value", "source"), entry.place(name))
            cut_short = entry[name] is None and "source" in entry
            raise InputError(f"{error} Quote a source that has a comma.") if cut_short else error
    source = entry.get("source") or file
    if not isinstance(source, str):
        raise _wrong(f"the source of {key}", "text", source, entry.place("source"))
    return Setting(_checked(kind, key, entry.get("value"), entry.place("value")), source, place)


def _checked(kind: Any, key: str, value: object, place: str) -> object:
    if kind in (int, float):
        return checked_number(key, value, place, whole=kind is int)
    if kind is bool:
        if not isinstance(value, bool):
            raise _wrong(key, "true or false", value, place)
        return value
    if kind is str:
        if not isinstance(value, str):
            raise _wrong(key, "text", value, place)
        if key.endswith(".pipe") and value.lower() not in PIPES:
            raise unknown("pipe", value, PIPES, place)
        return value.lower()
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise InputError(f"{place}: {key} must be a list of dtypes, such as [fp16, fp32].")
    return tuple(dict.fromkeys(parse_dtype(each, place, packed=True).name for each in value))


def _cite(source: str, references: Mapping[str, str]) -> str:
    """Spell out a leading tag: `APX two a cycle` becomes `<APX's citation>; two a cycle`."""
    tag, _, note = source.partition(" ")
    citation = references.get(tag.rstrip(":;,"))
    if citation is None:
        return source
    return f"{citation}; {note}" if note else citation


def _safe_limit(capacity: Setting, old_capacity: Setting | None, old: Setting | None) -> Setting:
    """The safe limit of a memory whose capacity alone is given."""
    if old is None or old_capacity is None:
        return capacity
    if capacity.value == old_capacity.value:
        return old
    reserve = old_capacity.value - old.value
    if capacity.value <= reserve:
        raise InputError(
            f"{capacity.place}: a capacity of {capacity.value:,} B leaves nothing below the "
            f"{reserve:,} B that the chip reserves. Raise it, or set 'safe' too."
        )
    note = f"; the capacity less the inherited reserve of {reserve:,} B" if reserve else ""
    return Setting(capacity.value - reserve, capacity.source + note, capacity.place)


def _table_names(table: str, settings: Settings) -> list[str]:
    if table not in _REMOVABLE:
        return list(_TABLE_KEYS[table])
    prefix = f"{table}."
    found = [
        key.removeprefix(prefix).partition(".")[0] for key in settings if key.startswith(prefix)
    ]
    return [name for name in _TABLE_KEYS.get(table, dict.fromkeys(found)) if name in found]


def _nearest_place(key: str, settings: Settings) -> str | None:
    """Where the group that lacks `key` is written."""
    group = key.rpartition(".")[0] + "."
    return next((each.place for name, each in settings.items() if name.startswith(group)), None)


def _check_together(chip: Chip, settings: Settings) -> None:
    """What no constant shows by itself."""
    for name, memory in chip.memories.items():
        if memory.safe > memory.capacity:
            key = f"memories.{name}.safe"
            wanted = f"at most the capacity of {memory.capacity}"
            raise _wrong(key, wanted, memory.safe, settings[key].place)
    for path in chip.paths:
        for end in path.split("_to_"):
            if end != "gm" and end not in chip.memories:
                place = settings[f"paths.{path}.rate"].place
                raise InputError(f"{place}: paths.{path} needs memories.{end}, which is missing.")
