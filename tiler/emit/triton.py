"""The best few tilings, as configurations for Triton's autotuner."""

from tiler.emit import cpp
from tiler.model.expr import Value, apply, each, maximum, minimum, var
from tiler.model.problem import Problem
from tiler.report.text import duration
from tiler.search.exact import shortlist
from tiler.search.narrow import narrowed
from tiler.search.planner import make_plan, shown

CONFIGS = 5
POWERS = tuple(16 << power for power in range(7))
UNSPLIT = ("split_k", "kv_split", "pack")
"""What the usual Triton kernels do not do."""
MOST_PROGRAMS = 65_535


def triton_configs(problem: Problem) -> str:
    names, kernel, gpu = dict(problem.operator.triton), problem.kernel, problem.chip.gpu
    choices: dict[str, list[Value]] = {}
    needs = {}
    for param in kernel.params:
        size = var(param.name)
        if param.name in names.values() and not gpu:
            assert param.upto is not None
            largest = maximum(apply("next_pow2", param.upto), param.step)
            choices[param.name] = [minimum(maximum(each(POWERS), param.step), largest)]
            needs[f"{param.name} to be a power of two"] = apply("low_bit", size).eq(size)
        elif param.follows:
            choices[param.name] = [var(param.follows)]
        elif param.name in UNSPLIT:
            choices[param.name] = [1]
    if not gpu:
        rows, cols = map(var, list(names.values())[:2])
        room = problem.chip.memory("l0c").capacity
        needs["a block of fp32 results that fits L0C"] = rows * cols * 4 <= room
    held = narrowed(problem, "Triton", choices, needs)
    held.check_shape()

    lines, crowded = [], False
    for tiling, timing in shortlist(held, CONFIGS):
        plan = make_plan(held, tiling, timing)
        blocks = [f'"{name}": {tiling[param]}' for name, param in names.items()]
        options = ""
        if gpu:
            options = f", num_stages={tiling['stages']}, num_warps={tiling['warps']}"
        else:
            several = any(tiling[p.name] > 1 for p in kernel.params if p.role == "depth")
            blocks.append(f'"multibuffer": {several}')
            crowded |= plan.waves["tiles"] > MOST_PROGRAMS
        lines += [
            f"    # {duration(plan.time_us)} predicted",
            f"    triton.Config({{{', '.join(blocks)}}}{options}),",
        ]
    pins = {name: value for name, value in shown(held, tiling).items() if name in problem.pins}
    about = [
        f"Autotune candidates for {problem.operator.name} on {problem.chip.name}, best first, for "
        f"a kernel in which each program computes one block and loops over the rest. They are "
        "only candidates: Triton makes its own buffers, so it may reject one or time it otherwise.",
        f"A grid may hold {MOST_PROGRAMS:,} programs, and some of these have more blocks: let each "
        "program loop over several." * crowded,
    ]
    top = cpp.heading(about, cpp.command(problem, {**problem.shape, **pins}, "triton"), "#")
    return "\n".join([top, "", "import triton", "", "CONFIGS = [", *lines, "]", ""])
