"""The best few tilings, as configurations for Triton's autotuner."""

from typing import NamedTuple

from tiler.emit import cpp
from tiler.frontends.triton_file.reader import TritonFile
from tiler.ir.errors import InputError, NoTilingError
from tiler.ir.expr import Expr, Value, apply, as_expr, each, maximum, minimum, var
from tiler.ir.problem import Problem
from tiler.ir.words import duration
from tiler.search.exact import shortlist
from tiler.search.narrow import narrowed
from tiler.search.solve import make_plan, show_tiling

CONFIGS = 5
MOST_COMPILED = 30
"""In the search for those that fit a user's kernel."""
POWERS = tuple(16 << power for power in range(7))
UNSPLIT = ("split_k", "kv_split", "pack")
"""What the usual Triton kernels do not do."""
MOST_PROGRAMS = 65_535
NO_TARGET_ARCHS = (1001, 2002)
SHORTEST_SIDE = 16
"""Of an operand of `tl.dot`."""


def _hold_to_triton(problem: Problem) -> Problem:
    """A configuration carries only block sizes, so no pin may ask for another kind of kernel."""
    names, kernel, gpu = dict(problem.operator.triton), problem.kernel, problem.chip.gpu
    if not gpu and problem.chip.arch in NO_TARGET_ARCHS:
        raise InputError(f"Triton-Ascend does not support {problem.chip.name}. Emit --as struct.")
    if problem.shape.get("b_nz"):
        raise InputError("a Triton kernel reads no NZ layout. Leave out --b-nz.")
    choices: dict[str, list[Value]] = {}
    needs = {}
    for param in kernel.params:
        size = var(param.name)
        if param.name in names.values() and not gpu:
            assert param.upto is not None
            largest = maximum(apply("next_pow2", param.upto), param.step, SHORTEST_SIDE)
            choices[param.name] = [minimum(maximum(each(POWERS), param.step), largest)]
            needs[f"{param.name} to be a power of two"] = apply("low_bit", size).eq(size)
            needs[f"{param.name} to be at least {SHORTEST_SIDE}"] = size >= SHORTEST_SIDE
        elif param.follows:
            choices[param.name] = [var(param.follows)]
            needs[f"{param.name} to equal {param.follows}"] = size.eq(var(param.follows))
        elif param.name in UNSPLIT:
            choices[param.name] = [1]
            needs[f"{param.name} 1"] = size.eq(1)
    if not gpu:
        rows, cols = map(var, list(names.values())[:2])
        if "head_dim" in problem.shape:
            cols = maximum(cols, apply("next_pow2", var("head_dim")))
        room = problem.chip.memory("l0c").capacity
        needs["a block of fp32 results that fits L0C"] = rows * cols * 4 <= room
        room = problem.chip.memory("l1").capacity
        needs["blocks of inputs that fit L1"] = _count_l1_bytes(problem, copies=1) <= room
    return narrowed(problem, "Triton", choices, needs)


def _count_l1_bytes(problem: Problem, copies: int) -> Expr:
    """What Triton-Ascend puts in L1, with so many copies of each block that the loop loads."""
    blocks = {name: var(param) for name, param in problem.operator.triton}
    size = problem.kernel.dtype.size
    if blocks.keys() >= {"BLOCK_M", "BLOCK_N", "BLOCK_K"}:
        return copies * (blocks["BLOCK_M"] + blocks["BLOCK_N"]) * blocks["BLOCK_K"] * size
    if blocks.keys() >= {"BLOCK_M", "BLOCK_N"} and "head_dim" in problem.shape:
        m, n, dim = blocks["BLOCK_M"], blocks["BLOCK_N"], apply("next_pow2", var("head_dim"))
        return (m * dim + copies * (2 * n * dim + m * n)) * size
    return as_expr(0)  # a plug-in's kernel, of which only its own buffers are known


class _Config(NamedTuple):
    values: dict[str, int]
    options: str
    time_us: float
    is_crowded: bool
    """Whether it has more blocks than a grid may hold."""
    pins: dict[str, int | str]
    remark: str = ""


def _list_configs(problem: Problem, count: int) -> list[_Config]:
    names, kernel = dict(problem.operator.triton), problem.kernel
    held = _hold_to_triton(problem)
    held.check_shape()
    configs = []
    for tiling, timing in shortlist(held, count):
        plan = make_plan(held, tiling, timing)
        values = {name: tiling[param] for name, param in names.items()}
        options, is_crowded = "", False
        if problem.chip.gpu:
            options = f", num_stages={tiling['stages']}, num_warps={tiling['warps']}"
        else:
            several = any(tiling[p.name] > 1 for p in kernel.params if p.role == "depth")
            doubled = _count_l1_bytes(problem, copies=2).at(plan.basis.values)
            values["multibuffer"] = bool(several and doubled <= problem.chip.memory("l1").capacity)
            is_crowded = plan.waves["tiles"] > MOST_PROGRAMS
        pins = {n: value for n, value in show_tiling(held, tiling).items() if n in problem.pins}
        configs.append(_Config(values, options, plan.time_us, is_crowded, pins))
    return configs


def _keep_fitting(problem: Problem, file: TritonFile) -> tuple[list[_Config], list[str]]:
    """The best that the compiler finds room for in the user's kernel, and remarks for the top."""
    from tiler.frontends.triton_file.wording import describe_outcome, show_point
    from tiler.search.triton.configs import judge_configs

    candidates = _list_configs(problem, MOST_COMPILED)
    kept: list[_Config] = []
    dropped = []
    while candidates and len(kept) < CONFIGS:
        batch, candidates = candidates[: CONFIGS - len(kept)], candidates[CONFIGS - len(kept) :]
        judged = judge_configs(file, problem.chip, [config.values for config in batch])
        for config, outcome in zip(batch, judged.outcomes, strict=True):
            if outcome.fits:
                kept.append(config._replace(remark=f"; {describe_outcome(outcome)}"))
            else:
                dropped.append(f"{show_point(config.values)}, which {describe_outcome(outcome)}")
    if not kept:
        raise NoTilingError(
            f"{file.file}: none of the best {len(dropped)} configurations is known to fit "
            f"{file.name} ({judged.compiler}). The last is {dropped[-1]}. Find smaller blocks "
            "with `free` and `tiler plan`."
        )
    fact = f"Each fits {file.name} at every point of its file, as {judged.compiler} plans it."
    return kept, [fact, *(f"Left out: {each}." for each in dropped)]


def write_triton_configs(problem: Problem, file: TritonFile | None = None) -> str:
    configs, remarks = (
        _keep_fitting(problem, file) if file else (_list_configs(problem, CONFIGS), [])
    )
    lines = []
    for config in configs:
        values = ", ".join(f'"{name}": {value}' for name, value in config.values.items())
        lines += [
            f"    # {duration(config.time_us)} predicted{config.remark}",
            f"    triton.Config({{{values}}}{config.options}),",
        ]
    doubt = "time one otherwise" if file else "reject one or time it otherwise"
    about = [
        f"Autotune candidates for {problem.operator.name} on {problem.chip.name}, best first, for "
        f"a kernel in which each program computes one block and loops over the rest. They are "
        f"only candidates: Triton makes its own buffers, so it may {doubt}.",
        *remarks,
    ]
    if any(config.is_crowded for config in configs):
        about.append(
            f"A grid may hold {MOST_PROGRAMS:,} programs, and some of these have more blocks: let "
            "each program loop over several."
        )
    more = ("--kernel", file.file) if file else ()
    command = cpp.command(problem, {**problem.shape, **configs[-1].pins}, "triton", *more)
    top = cpp.write_heading(about, command, "#")
    return "\n".join([top, "", "import triton", "", "CONFIGS = [", *lines, "]", ""])
