"""What `tiler tune --model` understood of a config, and where a forward pass's time goes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tiler.inputs.models.jobs import Pass
from tiler.inputs.models.transformer import Transformer
from tiler.ir.plan import Plan
from tiler.ir.words import duration, figure, plural, printable
from tiler.report.text import Line, section, table

_ALWAYS_LEFT_OUT = "the embedding's lookup, writes to the cache, and all communication"


class Shares(NamedTuple):
    """Where the time of one pass goes."""

    title: str
    header: list[str]
    rows: list[list[str]]
    layers: list[tuple[str, float]]
    """The name and the share in each row."""
    total: str


def describe_model(model: Transformer, passes: Sequence[Pass]) -> list[Line]:
    name = printable(model.family or model.file)
    lines: list[Line] = [[(name, "bold"), (f": {describe_size(model)}", "")]]
    for label, texts in list_facts(model, passes).items():
        lines += section(label, texts, "yellow" if label == "Note" else "bold")
    return [*lines, []]


def describe_size(model: Transformer) -> str:
    dtype = model.stated_dtype or f"no dtype stated, so {model.dtype} by default"
    return f"{plural(model.depth, 'layer')}, {model.hidden:,} wide, {dtype}"


def list_facts(model: Transformer, passes: Sequence[Pass]) -> dict[str, list[str]]:
    total, active = map(_count_in_words, model.count_parameters())
    remarks = dict.fromkeys(remark for each in passes for remark in each.forward.remarks)
    if unknown := model.quantisation.unknown:
        remarks[f"tiler cannot read the quantisation {unknown}: planned with none"] = None
    left_out = {what: n for each in passes for what, n in each.forward.left_out.items()}
    others = ", ".join([*model.other_parts, _ALWAYS_LEFT_OUT])
    sizes = dict.fromkeys(figure(each.forward.weight_bits / 8e9) for each in passes)
    return {
        "Layers": [f"{count} × {block.title}" for block, count in model.blocks.items()],
        "Parameters": [f"{total} in all, {active} active for a token"],
        "Weights": [f"{' or '.join(sizes)} GB on each device; check that they fit its memory"],
        "Quantised": list(_describe_schemes(model)),
        "Left out": [*(f"{n} × {what}" for what, n in left_out.items()), others],
        "Note": [f"{remark}." for remark in remarks],
    }


def _count_in_words(count: int) -> str:
    return f"{figure(count / 1e9)} B" if count >= 1e9 else f"{figure(count / 1e6)} M"


def _describe_schemes(model: Transformer) -> Iterator[str]:
    schemes = model.quantisation.schemes
    for scheme in dict.fromkeys(schemes.values()):
        if kept := [part for part in ("attention", "experts") if schemes.get(part) != scheme]:
            yield f"{scheme}, but not in {' or '.join(kept)}"
        else:
            yield str(scheme)


def show_shares(passes: Sequence[Pass], results: Sequence[Plan | str]) -> list[Line]:
    lines: list[Line] = []
    for shares in list_shares(passes, results):
        lines += [[], [(shares.title, "bold")], *table(shares.header, shares.rows)]
        lines += section("Total", [shares.total])
    return lines


def list_shares(passes: Sequence[Pass], results: Sequence[Plan | str]) -> Iterator[Shares]:
    """`results` are those of all the passes' jobs, as far as the run got."""
    remaining = iter(results)
    for each in passes:
        done = list(zip(each.jobs, remaining, strict=False))
        if len(done) < len(each.jobs):
            break
        timed = [
            (job, _find_time(plan) * job.weight) for job, plan in done if isinstance(plan, Plan)
        ]
        timed.sort(key=lambda pair: -pair[1])
        total = sum(time for _, time in timed)
        rows = [
            [
                job.columns["layer"],
                job.problem.operator.name,
                f"{job.weight:,}",
                duration(time),
                f"{time / total:5.1%}",
            ]
            for job, time in timed
        ]
        kind = (
            "measured" if any(getattr(plan, "measured_us", 0) for _, plan in done) else "predicted"
        )
        serving = each.forward.serving
        title = f"A pass of {serving.batch:,} × {plural(serving.tokens, 'token')}, with "
        title += f"{plural(serving.kv_seq, 'key')}, in {serving.dtype} on {each.chip.name}"
        failed = len(done) - len(timed)
        lacking = f", and {plural(failed, 'kernel')} with no tiling" if failed else ""
        yield Shares(
            title,
            ["layer", "operator", "calls", kind, "share"],
            rows,
            [(job.columns["layer"], time / total) for job, time in timed],
            f"{duration(total)} {kind}, less what is left out{lacking}",
        )


def _find_time(plan: Plan) -> float:
    return float(getattr(plan, "measured_us", None) or plan.time_us)
