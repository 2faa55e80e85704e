"""Checks an Ascend C file, with the user's values for what it leaves open."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tiler.model.builder import Builder
from tiler.model.chip import Chip
from tiler.model.dtypes import parse_dtype
from tiler.model.errors import InputError
from tiler.model.expr import var
from tiler.model.given import Given, givens
from tiler.model.verdict import Checked, Finding
from tiler.proof.prove import findings, prove, summary
from tiler.readers.cases import cases_of
from tiler.readers.kernel_file import file_operator, is_dtype
from tiler.readers.request import Request
from tiler.source.analysis import Source
from tiler.source.kernel import Reading, add_source

LARGEST_TRIED = 1 << 26


def check_source(
    source: Source, chip: object, values: Mapping[str, object], used: dict[str, None]
) -> Iterator[tuple[Checked, list[Finding]]]:
    """Adds to `used` the names that the file has."""
    if chip is None:
        raise InputError(f"{source.file}:1: source names no chip. Add one, as in: --chip 910b")
    request, readings = _request(source, chip, values)
    for each in request.chips():
        readings.clear()
        cases_of(request, each, None)
        mine = {
            name: value for name, value in values.items() if any(name in r.used for r in readings)
        }
        used.update(dict.fromkeys([*mine, *re.findall(r"[A-Za-z_]\w*", readings[-1].text)]))
        own, readings_of_own = _request(source, chip, mine)
        proofs = prove(own, each)
        found, reading = findings(source.file, proofs), readings_of_own[-1]
        if len(reading.numbers) == 1 and not reading.types:
            found = _with_largest(found, source, each, mine, reading.numbers[0])
        yield summary(source.file, proofs), found


def _request(
    source: Source, chip: object, values: Mapping[str, object]
) -> tuple[Request, list[Reading]]:
    options, readings = {given.name: given for given in givens(values)}, []
    dtypes = [name for name, given in options.items() if is_dtype(given)]

    def describe(k: Builder) -> None:
        numbers = {name: var(name) for name in options if name not in dtypes}
        types = {name: parse_dtype(k.choice(name)) for name in dtypes}
        readings.append(add_source(k.kernel, source, numbers, types, override=True))

    operator = file_operator(source.file, "source", list(options), dtypes, describe)
    return Request(
        operator, Given("chip", chip), tuple(options.values()), file=source.file
    ), readings


def _with_largest(
    found: list[Finding], source: Source, chip: Chip, values: Mapping[str, object], name: str
) -> list[Finding]:
    """By doubling and then halving, each time over all the other values."""
    request, _ = _request(source, chip, {**values, name: 1})

    def fits(value: int) -> bool:
        proofs = prove(request.overridden(tiling={name: value}), chip)
        return not any(
            check.rule == "overflow" for proof in proofs for check in proof.outcome.failures
        )

    low, high = 0, 1
    while high <= LARGEST_TRIED and fits(high):
        low, high = high, 2 * high
    while high - low > 1 and high <= LARGEST_TRIED:
        low, high = (
            ((low + high) // 2, high) if fits((low + high) // 2) else (low, (low + high) // 2)
        )
    if not low or high > LARGEST_TRIED:
        return found
    return [
        replace(f, fix=f"{f.fix}; {name} <= {low} fits") if f.fix.startswith("fill in") else f
        for f in found
    ]
