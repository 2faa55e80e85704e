"""The page of `tiler tune --model --html`."""

from collections.abc import Sequence

from markupsafe import Markup

from tiler.inputs.models.jobs import Pass
from tiler.inputs.models.transformer import Transformer
from tiler.inputs.workload import Job
from tiler.ir.plan import Tuned
from tiler.report import model as words
from tiler.report.page import bars, box, document, facts, part, table, tag
from tiler.report.tune_page import draw_results


def model_page(
    model: Transformer,
    passes: Sequence[Pass],
    has_shares: bool,
    jobs: Sequence[Job],
    results: Sequence[Tuned | str],
) -> str:
    """`has_shares` is false if only one operator's layers were planned."""
    shares = words.list_shares(passes, results) if has_shares else ()
    body = [
        tag("p", words.describe_size(model)),
        facts(words.list_facts(model, passes)),
        *(_draw_shares(index, each) for index, each in enumerate(shares)),
        *draw_results(jobs, results, is_sweep=False),
    ]
    return document(model.family or model.file, body)


def _draw_shares(index: int, shares: words.Shares) -> Markup:
    largest = max((share for _, share in shares.layers), default=1)
    return part(
        f"shares-{index}",
        shares.title,
        facts({"Total": [shares.total]}),
        bars((name, [box(0, n / largest, "c0", words=[f"{n:.1%}"])]) for name, n in shares.layers),
        table(shares.header, shares.rows),
    )
