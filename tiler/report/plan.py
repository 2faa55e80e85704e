"""One plan on one screen, and many in a table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import cycle
from typing import Any

from tiler.checks.capacity import memory_title
from tiler.ir.fields import flatten
from tiler.ir.operator import option_flag
from tiler.ir.plan import Advice, Neighbour, Plan, Taker
from tiler.ir.words import duration, figure, plural, printable
from tiler.report.text import LABEL, WIDTH, Line, packed, section, table, wrap
from tiler.search.solve import TIE

BAR = 30
NOTABLY_BUSIER = 0.1
STALLED = 0.7
_MOST_LISTED = 8
FILLS = (("█", "cyan"), ("▓", "blue"))
LIMITS = {
    "cube": "the cube",
    "vector": "the vector unit",
    "scalar": "the scalar unit",
    "mte1": "copies from L1 to L0 (mte1)",
    "mte2": "loads from global memory (mte2)",
    "vector_mte2": "the vector cores' loads (vector_mte2)",
    "mte3": "stores from UB (mte3)",
    "fixpipe": "stores from L0C (fixpipe)",
    "load": "loads from global memory",
    "shared": "reads from shared memory",
    "store": "stores to global memory",
    "memory": "memory bandwidth",
    "l2": "L2 bandwidth",
    "launch": "the launch",
}
GPU_UNITS = {"cube": "the tensor cores (cube)", "vector": "the CUDA cores (vector)"}


def plan_json(
    plan: Plan,
    nearby: Sequence[Neighbour],
    advice: Sequence[Advice] = (),
    taker: Taker | None = None,
) -> dict[str, Any]:
    more = {"neighbours": [each.to_dict() for each in nearby], "advice": list(map(asdict, advice))}
    return {**plan.to_dict(), **more, "public_kernel": asdict(taker) if taker else None}


def plan_screen(
    plan: Plan,
    nearby: Sequence[Neighbour],
    advice: Sequence[Advice] = (),
    taker: Sequence[str] = (),
) -> list[Line]:
    tiling: list[str | Line] = [[(line, "bold green")] for line in packed(pairs(plan.tiling))]
    tiling += describe_origin(plan)
    timed = plan.time_us is not None
    blocks = [
        [
            [
                (printable(f"{plan.op} on {plan.chip}"), "bold"),
                (f", {plan.cache} cache" if timed else "", ""),
            ],
            *section("Shape", packed(pairs(plan.shape))),
            *section("Tiling", tiling),
            *section("Maximises", describe_goals(plan)),
            *section(
                "Warning", (f"{w['message']}. Fix: {w['fix']}." for w in plan.warnings), "yellow"
            ),
            *section("Note", (f"{note}." for note in plan.notes), "yellow"),
        ],
        [
            *(line for memory, use in plan.memory.items() for line in show_memory(memory, use)),
            *section("Each SM", describe_residents(plan)),
        ],
        [
            *(_show_timing(plan) if timed else ()),
            *section("Nearby", _describe_nearby(plan, nearby)),
            *section("Advice", map(_describe_advice, advice), "yellow"),
        ],
        [
            *section("Kernel", taker),
            *section("TilingData", packed(pairs(dict(flatten("", plan.tiling_data))), gap=" ")),
            *section("Launch", packed(describe_launch(plan))),
        ],
    ]
    return [line for block in blocks if block for line in ([], *block)][1:]


def describe_origin(plan: Plan) -> list[str]:
    """What, other than the search, chose the tiling."""
    problem, texts = plan.basis.problem, []
    if pinned := [name for name in plan.tiling if name in problem.pins]:
        texts.append("pinned: " + ("all" if len(pinned) == len(plan.tiling) else ", ".join(pinned)))
    if plan.policy != problem.operator.policies[0]:
        texts.append(f"by the {plan.policy}'s rule")
    return texts


def describe_goals(plan: Plan) -> list[str]:
    """What a tiling with no time was chosen to make large."""
    goals = plan.basis.problem.kernel.goals if plan.time_us is None else ()
    return [f"{goal} = {goal.at(plan.basis.values):,}" for goal in goals]


def describe_launch(plan: Plan) -> list[str]:
    if plan.time_us is None and not plan.basis.problem.kernel.block_dim_place:
        return []
    launch = {"block_dim": plan.block_dim, "tiling_key": plan.tiling_key}
    return pairs({**launch, "workspace": f"{plan.workspace_bytes:,} B"})


def describe_taker(plan: Plan, taker: Taker | None) -> list[str]:
    problem = plan.basis.problem
    if problem.operator.file or problem.chip.gpu:
        return []
    if taker is None:
        return ["yours to write: no public kernel that tiler knows takes this tiling"]
    if taker.tiling == plan.tiling:
        return [f"{taker.library} takes this tiling (emit --as {taker.form})"]
    loss = taker.time_us / plan.time_us - 1
    cost = f"{loss:.0%} slower" if loss >= 0.005 else "as fast"
    return [f"{taker.library} takes another tiling, {cost} (emit --as {taker.form})"]


def _show_timing(plan: Plan) -> list[Line]:
    return [
        *section("Waves", [describe_waves(plan)]),
        *section("Predicted", describe_prediction(plan)),
        *section("Busy", describe_busy(plan)),
    ]


def pairs(values: Mapping[str, object]) -> list[str]:
    return [n if v is True else f"{n}={_shorten(v)}" for n, v in values.items() if v is not False]


def _shorten(value: object) -> str:
    """A long list of lengths, by its count and its ends."""
    words = str(value).split()
    if len(words) < 2 or not all(word.isdecimal() for word in words):
        return str(value)
    if len(words) <= _MOST_LISTED:
        return f"[{value}]"
    return f"[{len(words):,} from {min(map(int, words))} to {max(map(int, words))}]"


def show_memory(memory: str, use: Mapping[str, Any]) -> list[Line]:
    used, capacity, buffers = use["used"], use["capacity"], use["buffers"]
    if not used:
        return []
    bar: Line = []
    drawn = total = 0
    for buffer, (fill, colour) in zip(buffers, cycle(FILLS), strict=False):
        total += buffer["count"] * buffer["bytes"]
        cells = max(round(BAR * total / capacity), 1) - drawn
        bar.append((fill * cells, colour))
        drawn += cells
    if not buffers:  # a dry run knows only their sum
        drawn = min(max(round(BAR * used / capacity), 1), BAR)
        bar.append((FILLS[0][0] * drawn, FILLS[0][1]))
    bar += [("░" * (BAR - drawn), "dim"), (f" {used / capacity:4.0%}", "")]
    parts = [f"{b['name']} {b['count']}×{format_bytes(b['bytes'])}" for b in buffers]
    if len(buffers) == 1 and len(parts[0]) <= 16:
        return section(
            memory_title(memory), [[*bar, (f"  {parts[0]} of {format_bytes(capacity)}", "")]]
        )
    legend: list[Line] = [[(line, "dim")] for line in packed(parts, WIDTH - LABEL - 1, ", ")]
    return section(memory_title(memory), [[*bar, (f"  {used:,} of {capacity:,} B", "")], *legend])


def count_residents(plan: Plan) -> int:
    """How many blocks share the memories of a GPU's busiest SM. It is 1 on any other chip."""
    chip = plan.basis.problem.chip
    if not (chip.gpu and plan.waves):
        return 1
    return int(min(plan.waves["cores"] // chip.cores, -(-plan.waves["tiles"] // chip.cores)))


def describe_residents(plan: Plan) -> list[str]:
    if (blocks := count_residents(plan)) == 1:
        return []
    shares = (
        f"{blocks * use['used'] / use['capacity']:.0%} of its {memory_title(name)}"
        for name, use in plan.memory.items()
    )
    return [f"runs {blocks} such blocks at once, in {' and '.join(shares)}"]


def format_bytes(size: int) -> str:
    return f"{size // 1024:,} KiB" if size % 1024 == 0 else f"{size:,} B"


def describe_waves(plan: Plan) -> str:
    waves, cores = plan.waves, plan.block_dim
    text = f"{plural(waves['tiles'], 'tile')} in {plural(waves['count'], 'wave')} on "
    chip = plan.basis.problem.chip
    if chip.gpu:
        free = waves["count"] * waves["cores"] - waves["tiles"]
        held = plural(waves["cores"] // chip.cores, "block")
        return f"{text}{chip.cores} SMs that hold {held} each; room for {free:,} more"
    on_chip = cores + waves["idle_cores"]
    text += f"{cores} of {on_chip} cores" if cores < on_chip else plural(cores, "core")
    last = waves["count"] * cores - waves["tiles"]
    idle = []
    if cores < on_chip:
        idle.append(f"{on_chip - cores} idle")
    if last > 0:
        idle.append(f"{last} idle in the last wave")
    return f"{text}; {', '.join(idle) or 'none idle'}"


def describe_prediction(plan: Plan) -> list[str]:
    rates = [f"{figure(plan.gbps)} GB/s"]
    if plan.tflops:
        rates.insert(0, f"{figure(plan.tflops)} TFLOPS")
    lead = "limited by"
    if plan.bound != "latency" and max(*plan.pipes.values(), *plan.bandwidth.values()) < STALLED:
        lead = "every pipe stalls; limited most by"
    limit = LIMITS[plan.bottleneck]
    if plan.basis.problem.chip.gpu:
        limit = GPU_UNITS.get(plan.bottleneck, limit)
    return [
        f"{duration(plan.time_us)}, {', '.join(rates)} (roofline {duration(plan.roofline_us)})",
        f"{plan.bound}-bound: {lead} {limit}",
        *_tell_from_busiest(plan),
        *_describe_habits(plan),
        describe_error(plan.accuracy),
        *_describe_unmeasured(plan),
    ]


def _tell_from_busiest(plan: Plan) -> list[str]:
    shares = {**plan.pipes, **plan.bandwidth}
    busiest = max(shares, key=shares.__getitem__)
    if shares[busiest] - shares.get(plan.bottleneck, 1) < NOTABLY_BUSIER:
        return []
    return [f"doubling that would save most, although {busiest} is busier"]


def _describe_habits(plan: Plan) -> list[str]:
    if not plan.habits_us:
        return []
    return [f"{duration(plan.habits_us)} of it is set-up that the vendor's kernels have"]


def _describe_unmeasured(plan: Plan) -> list[str]:
    if not plan.unmeasured:
        return []
    options = " ".join(pairs({name: plan.shape[name] for name in plan.unmeasured}))
    return [f"outside those measurements: {options}"]


def describe_error(accuracy: Mapping[str, float] | None) -> str:
    if accuracy is None:
        return "no error has been measured for this operator on this chip"
    median, p90, rows = (accuracy[key] for key in ("median_error", "p90_error", "rows"))
    return f"typical error {median:.0%}, 9 in 10 within {p90:.0%} ({rows:,} measurements)"


def describe_busy(plan: Plan) -> list[str]:
    loads = sorted({**plan.pipes, **plan.bandwidth}.items(), key=lambda load: -load[1])
    return packed(f"{name} {share:.0%}" for name, share in loads)


def _describe_advice(advice: Advice) -> str:
    change = " ".join(pairs(advice.change))
    if advice.kind == "kernel":
        ((flag, wanted),) = advice.change.items()
        lead = f"the kernel {'with' if wanted else 'without'} {option_flag(flag)} takes"
    elif advice.kind == "pad":
        lead = f"pad to {change}:"
    else:
        lead = f"just past a wave: {change} takes"
    return f"{lead} {advice.gain:.0%} less time ({duration(advice.time_us)} predicted)"


def _describe_nearby(plan: Plan, nearby: Sequence[Neighbour]) -> list[str]:
    """A faster one reads as advice, so it names all that it changes."""
    changes = [" ".join(pairs(neighbour.change)) for neighbour in nearby]
    width = max(map(len, changes), default=0)
    lines = []
    for change, neighbour in zip(changes, nearby, strict=True):
        lines.append(f"{change:<{width}}  {neighbour.reason}")
        if neighbour.time_us and neighbour.time_us < plan.time_us * (1 - TIE):
            lines += show_also(neighbour.also)
    return lines


def show_also(also: Mapping[str, object]) -> list[str]:
    """The lines under a change that name what changes with it."""
    words = ["together with", *pairs(also)] if also else []
    return [f"  {line}" for line in packed(words, WIDTH - LABEL - 2, " ")]


def plan_table(results: Sequence[tuple[Mapping[str, str], Plan | str]]) -> list[Line]:
    """For each row of a shape list: its cells and its time, over its tiling or its error."""
    given = list(dict.fromkeys(n for cells, _ in results for n in cells if n != "chip"))
    rows, below = [], []
    for cells, plan in results:
        row = [cells.get(name, "") for name in given]
        if isinstance(plan, Plan):
            timed = [duration(plan.time_us), plan.bound] if plan.time_us else ["", ""]
            rows.append([*row, plan.chip, *timed])
            remarks = [f"warning: {each['message']}" for each in plan.warnings] + plan.notes
            tiling = packed(pairs(plan.tiling), WIDTH - 4, " ")
        else:
            rows.append([*row, cells.get("chip", ""), "none", ""])
            remarks, tiling = [f"error: {' '.join(plan.split())}"], []
        below.append([*tiling, *(line for text in remarks for line in wrap(text, WIDTH - 4))])
    header, *lines = table([*given, "chip", "predicted", "bound"], rows)
    screen = [header]
    for line, more in zip(lines, below, strict=True):
        screen += [line, *([("    " + text, "dim")] for text in more)]
    return screen
