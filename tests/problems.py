"""Random problems for any operator, drawn from its own description."""

import random

from tiler.ops.elementwise.kernel import FUNCTIONS

import tiler
from tiler.inputs.chip_profile import bundled_chips
from tiler.inputs.operators import all_operators
from tiler.inputs.request import Request
from tiler.ir.errors import InputError

OPS = list(all_operators())
FUSED_ROWS = ("add-rms-norm", "dynamic-quant", "layer-norm", "rms-norm-grad", "rope", "swiglu")
CHIPS = [chip.name for chip in bundled_chips() if not chip.gpu]
GPUS = [chip.name for chip in bundled_chips() if chip.gpu]
ARCHITECTURES = {
    chip.arch: [name for name in CHIPS if tiler.load_chip(name).arch == chip.arch]
    for chip in map(tiler.load_chip, CHIPS)
}
"""The chips of one architecture differ only in their numbers of cores, clocks and bandwidths."""
RANGES = {"batch": (1, 4), "groups": (1, 40), "heads": (1, 8), "head_dim": (64, 256)}
QUANTISED = [
    {"dtype": "int8", "granularity": "tensor", "out_dtype": "int8"},
    {"dtype": "int8", "granularity": "channel"},
    {"dtype": "int8", "granularity": "token+channel"},
    {"dtype": "int8", "granularity": "group:128"},
    {"dtype": "fp16", "weight_dtype": "int8"},
    {"dtype": "bf16", "weight_dtype": "int4", "granularity": "group:64"},
]


def random_shape(op, rng, largest):
    operator = all_operators()[op]
    shape = {flag.name: rng.random() < 0.3 for flag in operator.flags}
    shape["dtype"] = rng.choice(operator.dtypes).name
    for size in (size for size in operator.sizes if not size.optional):
        low, high = RANGES.get(size.name, (1, largest))
        shape[size.name] = size.round_up(round(low * (high / low) ** rng.random()))
    if "granularity" in operator.options and rng.random() < 0.5:
        shape |= rng.choice(QUANTISED)
    if "group_rows" in operator.options and rng.random() < 0.5:
        most = max(shape.pop("m") // 4, 1)
        others = [rng.choice([0, 1, rng.randint(1, most)]) for _ in range(shape.pop("groups"))]
        shape["group_rows"] = " ".join(map(str, [*others, most]))
    if "fn" in operator.options:
        shape |= random_function(rng, shape, largest)
    if "scales" in operator.options and rng.random() < 0.6:
        shape["out_dtype"] = rng.choice(["int8", "int8", "int4", "fp8", "mxfp8", "mxfp4", "fp32"])
        shape["scales"] = rng.choice(["", "", "smoothed", "static"])
    if "kv_seq" in shape and rng.random() < 0.2:
        shape["seq"] = rng.choice([1, 3])
    if "kv_heads" in shape:
        shape["kv_heads"] = rng.choice([1, shape["heads"]])
    return shape


def random_function(rng, shape, largest):
    """The options of elementwise."""
    chain = "+".join(rng.choices(list(FUNCTIONS), k=rng.randint(1, 3)))
    options = {"fn": rng.choices([chain, "adamw", "amsgrad"], [8, 1, 1])[0]}
    for name in ("y_dtype", "out_dtype"):
        if rng.random() < 0.2:
            options[name] = rng.choice(["fp16", "bf16", "fp32"])
    if rng.random() < 0.3:
        options["broadcast"] = rng.choice(["row", "column"])
        options |= {"rows": round(min(largest, 1000) ** rng.random()), "cols": shape["elements"]}
    return options


def problem_of(op, chip, shape, tiling=None, **settings):
    return Request(all_operators()[op]).overridden(chip, shape, tiling or {}, settings).problem()


def random_problem(op, chip, seed, largest):
    """Draws again where the chip lacks the dtype or the flags do not go together."""
    rng = random.Random(f"{op} {chip} {seed}")
    for _ in range(50):
        try:
            cache = rng.choice(["cold", "warm"])
            problem = problem_of(op, chip, random_shape(op, rng, largest), cache=cache)
            problem.check_shape()
            return problem
        except InputError as error:
            reason = error
    raise reason


def list_draws(first_seed, count, fewer):
    """(op, chip, seed), `count` times for each operator on each architecture, whose chips take
    turns. `fewer` has the count for operators that are slow to plan, or share their code."""
    return [
        (op, chips[(seed + at) % len(chips)], seed)
        for at, op in enumerate(OPS)
        for chips in ARCHITECTURES.values()
        for seed in range(first_seed, first_seed + fewer.get(op, count))
    ]


def replan(plan, **changes):
    tiling = {**plan.tiling, **changes}
    return tiler.plan(plan.op, chip=plan.chip, tiling=tiling, cache=plan.cache, **plan.shape)
