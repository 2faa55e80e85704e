"""Tries to beat `plan` by pinning one parameter, to values that `plan` may never list.

The values come from the rules alone: nothing here reads a parameter's `upto`.
"""

import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from problems import CHIPS, GPUS, problem_of, random_shape

from tiler.inputs.operators import all_operators
from tiler.ir.errors import InputError, NoTilingError
from tiler.ir.kernel import Param
from tiler.ir.plan import Plan
from tiler.ir.problem import Problem
from tiler.search.solve import solve
from tiler.search.space import NothingFitsError, Space, Tilings
from tiler.sim.simulator import Simulator

EVERY = 128
"""So many multiples of a parameter's step are all tried."""
SPREAD = 64
"""Larger ones are drawn log-uniformly, up to LARGEST times the step."""
LARGEST = 8192
NOTICED = 1.02
"""A pin that cannot win by this much is not simulated."""
OUTER, COMPLETED, SHAPES, BOUNDED, SIMULATED = 10_000, 150, 12, 2000, 6
"""The most tilings at each stage of screening one parameter's values."""
UNCUT = 1 << 40


@dataclass(frozen=True)
class Rival:
    pin: dict[str, int]
    gain: float
    """How much longer the plan takes, as a share of its own time."""
    drop_in: bool = True
    """False if the vendor's kernel, which `plan` keeps to, cannot run it."""


def drawn_problem(op: str, seed: int) -> Problem:
    """On any chip that has the operator. Two attention problems in five are decode."""
    rng = random.Random(f"pins {op} {seed}")
    chips = CHIPS + GPUS if all_operators()[op].describe_gpu else CHIPS
    while True:
        shape = random_shape(op, rng, 1 << 24 if op == "elementwise" else 70_000)
        if "kv_heads" in shape:
            shape["heads"] = rng.choice([1, 2, 5, 8, 12, 16, 28, 32, 40, 64, 128])
            groups = [n for n in range(1, 129) if shape["heads"] % n == 0]
            shape["kv_heads"] = rng.choice([1, shape["heads"], rng.choice(groups)])
            shape["head_dim"] = rng.choice([shape["head_dim"], 64, 128, 128, 192, 256, 576])
            shape["batch"] = rng.choice([1, 1, 2, 3, 4, 8, 32])
            if rng.random() < 0.4:
                shape["seq"] = rng.choice([1, 1, 1, 2, 4, 8])
                shape["kv_seq"] = round(2 ** rng.uniform(8, 17))
        if rng.random() < 0.4:  # sizes as models have them
            for name in {"m", "n", "k", "seq", "kv_seq", "rows", "cols", "dim"} & shape.keys():
                unit = 1 << max(shape[name].bit_length() - 2, 0)
                shape[name] = shape[name] // unit * unit
        with suppress(InputError, NoTilingError):
            problem = problem_of(op, rng.choice(chips), shape, cache=rng.choice(["cold", "warm"]))
            problem.check_shape()
            Space(problem, safe=True).outer()
            return problem


def values_of(param: Param, rng: random.Random) -> list[int]:
    if param.labels:
        return list(range(len(param.labels)))
    far = {round(EVERY * (LARGEST / EVERY) ** rng.random()) for _ in range(SPREAD)}
    values = (param.step * times for times in sorted({*range(1, EVERY + 1), *far}))
    return [value for value in values if param.least <= value <= param.most]


def likeliest(problem: Problem, outer: Tilings, count: int, target: float) -> Tilings:
    """Those whose busiest pipe takes least time, and less than the target."""
    simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
    loosest = {p.name: UNCUT if p.role == "inner" else p.least for p in problem.kernel.params}
    batch = simulator.batch({**loosest, **outer.columns}, outer.length)
    us = (batch.launch + np.maximum(batch.busiest_pipe(), batch.floor)) / problem.chip.clock_mhz
    rows = np.argsort(us, kind="stable")[:count]
    return outer.take(rows[us[rows] < target])


def sample(tilings: Tilings, count: int) -> Tilings:
    return tilings.take(np.sort(np.random.default_rng(0).permutation(tilings.length)[:count]))


def screen(plan: Plan, param: Param, values: list[int]) -> tuple[list[int], int | None]:
    """The legal values, and the one that beats the plan by most with the rest from their lists."""
    problem, target = plan.basis.problem, plan.time_us / NOTICED
    fixed = Tilings({param.name: np.array(values)}, len(values))
    if not param.outer:  # it does not change which tile shapes are promising
        shapes = likeliest(problem, Space(problem, safe=True).outer(), SHAPES, np.inf)
        fixed = shapes.take(np.repeat(np.arange(shapes.length), len(values)))
        fixed.columns[param.name] = np.tile(values, shapes.length)
    legal = []
    try:
        space = Space(problem, True, fixed)
        outer = space.outer()
        legal = np.unique(outer.columns[param.name]).tolist()
        if param.outer:
            outer = likeliest(problem, sample(outer, OUTER), COMPLETED, target)
        if not outer.length:
            return legal, None
        tilings = sample(space.complete(outer), BOUNDED)
    except NothingFitsError:
        return legal, None
    simulator = Simulator(problem.kernel, problem.sizes, problem.cache)
    batch, winner = simulator.batch(tilings.columns, tilings.length), None
    bounds = batch.least_us()
    for row in np.argsort(bounds, kind="stable")[:SIMULATED].tolist():
        if bounds[row] < target and (us := batch.simulate(row).us) < target:
            target, winner = us, tilings.row(row)[param.name]
    return legal, winner


def rivals(plan: Plan, seed: int, replanned: int) -> Iterator[Rival]:
    """Plans afresh with each winner of `screen` pinned, and with so many random legal pins."""
    rng, problem = random.Random(seed), plan.basis.problem
    pins, others = [], []
    for param in problem.kernel.params:
        legal, winner = screen(plan, param, values_of(param, rng))
        if winner is not None:
            pins.append({param.name: winner})
        own = plan.basis.values[param.name]
        near = [value for value in legal if value != own and own / 4 <= value <= 4 * max(own, 1)]
        if near:
            others.append({param.name: rng.choice(near)})
    others = [pin for pin in others if pin not in pins]
    for pin in pins + rng.sample(others, min(replanned, len(others))):
        with suppress(NoTilingError):
            other = solve(replace(problem, pins=pin))
            if not other.warnings:  # `plan` keeps to the safe limits; a pin may pass them
                departs = any(note.startswith("no drop-in") for note in other.notes)
                yield Rival(pin, plan.time_us / other.time_us - 1, not departs)
