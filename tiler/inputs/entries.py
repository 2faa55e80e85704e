"""The mappings and lists of plan files and kernel files, with the place of each value."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from tiler.inputs.kinds import TEXT, Kind
from tiler.inputs.yaml_file import FULL_WIDTH_COLON, YamlList, YamlMap, full_width_error
from tiler.ir.errors import InputError, unknown
from tiler.ir.given import Given, name_key
from tiler.ir.sizes import parse_flag

FORMAT = 1
COMMON_KEYS: dict[str, Kind] = {"format": {"const": FORMAT}, "$schema": TEXT}
_SPELLINGS = {"maximise": "maximize", "chips": "chip"}


def keyed(
    given: Given, known: Collection[str], needed: Sequence[str] = (), blanks: bool = False
) -> dict[str, Given]:
    """A mapping with fixed keys, in any letter case. With `blanks`, blank ones are left out."""
    found: dict[str, Given] = {}
    for entry in pairs(given, f"keys such as `{next(iter(known))}`"):
        key = _SPELLINGS.get(name_key(entry.name), name_key(entry.name))
        if key not in known:
            raise _unknown_key(entry, known)
        if key in found:
            raise InputError(f"{entry.place}: {entry.name} repeats {found[key].name}. Keep one.")
        found[key] = entry
        if entry.value is None and not blanks:
            raise InputError(
                f"{entry.place}: {entry.name} is blank. Give it a value, or remove it."
            )
    found = {key: entry for key, entry in found.items() if entry.value is not None}
    for key in needed:
        if key not in found:
            raise InputError(f"{given.place}: {given.name} needs `{key}`.")
    return found


def flag(entry: Mapping[str, Given], key: str) -> bool:
    return key in entry and parse_flag(entry[key].value, entry[key].label(key))


def _unknown_key(entry: Given, known: Collection[str]) -> InputError:
    if entry.name.endswith(")"):
        return InputError(f"{entry.place}: inside {{...}}, quote an expression that has a comma.")
    return unknown("key", entry.name, known, entry.place)


def pairs(given: Given | None, content: str = "`name: value` pairs") -> list[Given]:
    """A mapping whose keys are the user's own names."""
    if given is None:
        return []
    if isinstance(given.value, str) and FULL_WIDTH_COLON in given.value:
        raise full_width_error(given.place, FULL_WIDTH_COLON)
    if not isinstance(mapping := given.value, YamlMap):
        raise InputError(f"{given.place}: {given.name} must hold {content}.")
    for name, value in mapping.items():
        if FULL_WIDTH_COLON in name:
            raise full_width_error(mapping.place(name), FULL_WIDTH_COLON)
        if value is None and ":" in name:
            raise InputError(f"{mapping.place(name)}: put a space after the colon in `{name}`.")
    return [Given(name, value, mapping.place(name)) for name, value in mapping.items()]


def items(given: Given | None, name: str = "") -> Iterator[Given]:
    """A list. One value alone stands for a list of one."""
    if given is None:
        return
    if isinstance(values := given.value, YamlList):
        for index, value in enumerate(values):
            yield Given(name or given.name, value, values.place(index))
    else:
        yield given._replace(name=name or given.name)


def document(data: object, file: str, known: Collection[str]) -> dict[str, Given]:
    """A file's top level. Its version is read first, since a newer one may have other keys."""
    whole = Given("the file", data, f"{file}:1")
    for entry in pairs(whole, "keys such as `op` or `buffers`"):
        if name_key(entry.name) == "format" and str(entry.value) != str(FORMAT):
            raise InputError(
                f"{entry.place}: this tiler reads format {FORMAT}, not {entry.value}. "
                "If a newer tiler wrote the file, upgrade."
            )
    return keyed(whole, (*known, *COMMON_KEYS), blanks=True)


def rows(given: Given | None) -> tuple[tuple[Given, ...], ...]:
    """`shapes`: a list of mappings, each of which sets some names together."""
    if given is not None and not given.value:
        raise InputError(f"{given.place}: {given.name} is empty. List a shape, or remove it.")
    return tuple(tuple(pairs(row)) for row in items(given, "each shape"))
