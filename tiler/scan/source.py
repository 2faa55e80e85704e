"""Checks an Ascend C file, with the user's values for what it leaves open."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tiler.checks.fixes import SetValue
from tiler.checks.prove import list_findings, summarise
from tiler.checks.verdict import Checked, Finding
from tiler.frontends.ascendc.analysis import MOST_KEYS, Source
from tiler.frontends.ascendc.declarations import find_words
from tiler.frontends.ascendc.kernel import MISSING, Reading, add_source
from tiler.frontends.ascendc.supplied import KEY_NAMES
from tiler.frontends.kernel_file.reader import is_dtype, make_file_operator
from tiler.inputs.cases import list_cases
from tiler.inputs.request import Request
from tiler.inputs.several import several
from tiler.ir.builder import Builder
from tiler.ir.chip import Chip
from tiler.ir.dtypes import parse_dtype
from tiler.ir.errors import InputError
from tiler.ir.expr import var
from tiler.ir.given import Given, givens
from tiler.ir.sizes import parse_size
from tiler.search.choose import prove

LARGEST_TRIED = 1 << 26


def check_source(
    source: Source, chip: object, values: Mapping[str, object], known: dict[str, None]
) -> Iterator[tuple[Checked, list[Finding]]]:
    """Adds to `known` the names that the file can be given."""
    if chip is None:
        raise InputError(f"{source.file}:1: source names no chip. Add one, as in: --chip 910b")
    source = replace(source, keys=_find_keys(values))
    request, readings = _make_request(source, chip, values)
    for each in request.chips():
        readings.clear()
        list_cases(request, each, None)
        mine = {name: v for name, v in values.items() if any(name in r.used for r in readings)}
        words = find_words("\n".join(index.source for index in readings[-1].analysis.indexes))
        known.update(dict.fromkeys([*mine, *sorted(readings[-1].settable), *words & values.keys()]))
        own, own_readings = _make_request(source, chip, mine)
        proofs = prove(own, each)
        found = list_findings(source.file, proofs)
        if name := _find_sole_lack(own_readings[-1]):
            largest = _find_largest(source, each, mine, name)
            asked = list_findings(source.file, proofs, lambda check: check.subject == MISSING)
            if largest and asked:
                hinted = replace(asked[0], fix=f"{asked[0].fix}; {SetValue(name, '<=', largest)}")
                found = [hinted if finding == asked[0] else finding for finding in found]
        yield summarise(source.file, proofs), found


def _find_keys(values: Mapping[str, object]) -> frozenset[int] | None:
    """The tiling keys that the user asks about, so that no other is read."""
    for given in (each for each in givens(values) if each.name in KEY_NAMES):
        place = given.label(f"--set {given.name}")
        if len(keys := several(given, place)) <= MOST_KEYS:
            return frozenset(parse_size(key, place) for key in keys)
    return None


def _make_request(
    source: Source, chip: object, values: Mapping[str, object]
) -> tuple[Request, list[Reading]]:
    """Also gives a list, to which each reading of the source is added."""
    options = {given.name: given for given in givens(values)}
    dtypes = [name for name, given in options.items() if is_dtype(given)]
    readings: list[Reading] = []

    def describe(k: Builder) -> None:
        numbers = {name: var(name) for name in options if name not in dtypes}
        types = {name: parse_dtype(k.choice(name)) for name in dtypes}
        readings.append(add_source(k.kernel, source, numbers, types, override=True))

    operator = make_file_operator(source.file, "source", list(options), dtypes, describe)
    request = Request(operator, Given("chip", chip), tuple(options.values()), file=source.file)
    return request, readings


def _find_sole_lack(reading: Reading) -> str | None:
    """The one number that the sizes need, if all else is given."""
    if len(reading.lacking) != 1 or not reading.is_reduced:
        return None
    return None if reading.lacking_types else next(iter(reading.lacking))


def _find_largest(
    source: Source, chip: Chip, values: Mapping[str, object], name: str
) -> int | None:
    """The largest value that fits, by doubling and then halving, over all the other values."""
    request, _ = _make_request(source, chip, {**values, name: 1})

    def fits(value: int) -> bool:
        proofs = prove(request.overridden(tiling={name: value}), chip)
        failed = (check for proof in proofs for check in proof.outcome.failures)
        too_large = (
            check for check in failed if check.rule != "limit" and check.excess is not None
        )
        return not any(check.severity == "error" for check in too_large)

    low, high = 0, 1
    while fits(high):
        if high > LARGEST_TRIED:
            return None
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low or None
