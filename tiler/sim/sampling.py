"""Which cores need simulating to find the slowest, and which of their tasks."""

from collections.abc import Iterator, Mapping
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from tiler.sim.dealing import Dealing, share

EXACT_ITEMS = 8
"""Where items differ, a core with more different ones than this is sampled."""
MANY_KINDS = 32
"""With more different items than this, each is long, and its time follows its work closely."""
MANY_KINDS_CORES = 3
SAMPLED_ITEMS = 12
"""Shared among the cores that are simulated."""
WEIGHED_ITEMS = 256
SPREAD = (np.arange(WEIGHED_ITEMS) * 0.6180339887 + 0.5) % 1
"""Fractions from 0 to 1. However few are taken, they are evenly spread, and follow no period."""


class Run(NamedTuple):
    """A core goes round these items of one group until it has run `total`."""

    group: int
    items: tuple[int, ...]
    total: int


def suspects(dealing: Dealing, values: Mapping[str, Any]) -> Iterator[tuple[list[Run], float]]:
    """The runs of each core that may be the slowest, and a factor for their time.

    The factor is the core's true work over the work of those runs, which may be a sample.
    """
    cores, counts, periods = dealing.counts(values)
    if max(periods) == 1:
        return ((runs, 1.0) for runs in _pick_uniform(cores, counts))
    return _pick_varying(dealing, values, cores, counts, periods)


def _pick_uniform(cores: int, counts: list[int]) -> Iterator[list[Run]]:
    """The cores to simulate where all the items of a group are alike.

    A core's share differs from its neighbour's only where a group ends. A core is left out if an
    earlier one has at least as many items of every group.
    """
    ends = sorted({sum(counts[:group]) % cores for group in range(len(counts))})
    totals = [[len(items) for items in share(core, cores, counts)] for core in ends]
    for index, mine in enumerate(totals):
        if not any(all(map(int.__le__, mine, other)) for other in totals[:index]):
            yield [Run(group, (0,), total) for group, total in enumerate(mine) if total]


def _pick_varying(
    dealing: Dealing, values: Mapping[str, Any], cores: int, counts: list[int], periods: list[int]
) -> Iterator[tuple[list[Run], float]]:
    shares = [share(core, cores, counts) for core in range(cores)]
    work: Any = sum(
        _weigh_shares(dealing, values, group, [mine[group] for mine in shares])
        for group, count in enumerate(counts)
        if count
    )
    many = max(periods) > MANY_KINDS
    most = SAMPLED_ITEMS // min(cores, MANY_KINDS_CORES) if many else EXACT_ITEMS
    seen: dict[tuple[int, ...], list[list[Run]]] = {}
    for core in np.argsort(-work, kind="stable").tolist():
        alike = seen.setdefault(tuple(map(len, shares[core])), [])
        if many and len(alike) >= MANY_KINDS_CORES:
            continue
        runs, excess = [], 0.0
        for group, items in enumerate(shares[core]):
            period = periods[group]
            distinct = min(len(items), period // gcd(period, cores))
            if distinct > most:
                sample = [items[int(at * distinct)] % period for at in SPREAD[:most]]
                runs.append(Run(group, tuple(sample), len(items)))
                rounds = dealing.work(group, np.array(sample), values)
                laps, rest = divmod(len(items), most)
                excess += laps * rounds.sum() + rounds[:rest].sum()
                excess -= _weigh_shares(dealing, values, group, [items])[0]
            elif items:
                runs.append(Run(group, tuple(i % period for i in items[:distinct]), len(items)))
        if runs and runs not in alike:
            alike.append(runs)
            yield runs, float(work[core] / (work[core] + excess))


def _weigh_shares(
    dealing: Dealing, values: Mapping[str, Any], group: int, shares: list[range]
) -> Any:
    """The work of each core's share of a group."""
    first, totals = np.array([(items.start, len(items)) for items in shares]).T[:, :, None]
    longest = totals.max()
    turns = np.arange(longest) if longest <= WEIGHED_ITEMS else (SPREAD * totals).astype(int)
    work = np.where(turns < totals, dealing.work(group, first + turns * shares[0].step, values), 0)
    return work.sum(axis=1) if longest <= WEIGHED_ITEMS else work.mean(axis=1) * totals[:, 0]
