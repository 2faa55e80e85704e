"""`tiler tune`: studies, sweeps and workloads."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from tiler.cli import options
from tiler.inputs.request import Request
from tiler.ir.errors import InputError, unknown
from tiler.search.tuning.settings import Settings

FORMATS = ("table", "csv", "json")


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(*name.split(), metavar=metavar, help=help, show_default=False)


def tune(
    context: typer.Context,
    words: options.WordsOrProject = None,
    chip: options.ChipName = None,
    pins: options.Pins = None,
    cache: options.Cache = None,
    reserve: options.Reserve = None,
    policy: options.Policy = None,
    trials: Annotated[
        int | None, _option("--trials", "N", "For each point: 200, or 16 if measured.")
    ] = None,
    seed: Annotated[int, _option("--seed", "N", "The same seed gives the same result.")] = 0,
    cold: Annotated[bool, typer.Option("--cold", help="Do not start from plan's answer.")] = False,
    pareto: Annotated[
        bool, typer.Option("--pareto", help="Trade time against on-chip bytes.")
    ] = False,
    shapes: Annotated[str | None, _option("--shapes", "CSV", "Tune each row of this file.")] = None,
    model: Annotated[
        str | None, _option("--model", "CONFIG", "Take the shapes from a Hugging Face config.json.")
    ] = None,
    tokens: Annotated[
        str | None, _option("--tokens", "N[,N]", "New tokens of each sequence, for --model (4096).")
    ] = None,
    parallel: Annotated[
        int | None, _option("--tp", "N", "Tensor parallelism for --model (1).")
    ] = None,
    expert_parallel: Annotated[
        int | None, _option("--ep", "N", "Expert parallelism for --model (1).")
    ] = None,
    variants: Annotated[
        int | None, _option("--variants", "K", "Choose K tilings to serve all the shapes.")
    ] = None,
    measure: Annotated[
        str | None, _option("--measure", "CMD", "Time each trial with this command.")
    ] = None,
    timeout: Annotated[float, _option("--timeout", "SECONDS", "For one run of CMD (600).")] = 600,
    export: Annotated[
        str | None, _option("--export", "CSV", "Save the timings, for `tiler validate`.")
    ] = None,
    storage: Annotated[
        str | None,
        _option("--storage", "PATH|URL", "A journal file or a database, to resume or share."),
    ] = None,
    study: Annotated[
        str, _option("--study", "NAME", "The study's name in that storage.")
    ] = "tiler",
    heartbeat: Annotated[
        int, _option("--heartbeat", "SECONDS", "A worker that misses four is dead (15).")
    ] = 15,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a line of JSON for each point.")
    ] = False,
    form: Annotated[
        str, _option("--format", "|".join(FORMATS), "How to print the results.")
    ] = "table",
    output: Annotated[
        str | None, _option("--output -o", "PATH", "Save a plan file, or a folder of them.")
    ] = None,
    html: Annotated[str | None, _option("--html", "FILE", "Also save a page of charts.")] = None,
    tensors: options.TensorOption = None,
    patch: options.Patch = None,
    help: options.Help = False,
) -> None:
    """Search every aligned size with Optuna: one shape, a sweep, or a workload.

    Shape options, --chip and --set take A,B,C or MIN:MAX[:STEP].

    Example: tiler tune flash-attn --seq 4k,32k --chip 910b,950
    """
    if help:
        options.print_help(context, words)
        return
    from tiler.cli.tune_files import TuneFiles
    from tiler.cli.tune_results import DrawPage, Outcome, run_studies, run_variants
    from tiler.inputs.workload import Job, list_jobs

    if (form := "json" if as_json else form.lower()) not in FORMATS:
        raise unknown("format", form, FORMATS, "--format")
    for clash, message in (
        (model and shapes, "--model and --shapes both give the shapes. Choose one."),
        (
            not model and (tokens or parallel or expert_parallel),
            "--tokens, --tp and --ep need --model.",
        ),
        (export and measure is None, "--export saves real timings, so it needs --measure."),
        (variants is not None and variants < 1, "--variants must be at least 1."),
        (
            variants and (trials or measure or storage or pareto or cold),
            "--variants runs no study: leave out --trials, --measure, --storage, --pareto and "
            "--cold.",
        ),
        (variants and html, "--html draws studies, and --variants runs none. Choose one."),
        (
            variants and patch,
            "--patch holds one set of values, and --variants several. Choose one.",
        ),
        (study != Settings.study and storage is None, "--study needs --storage."),
    ):
        if clash:
            raise InputError(message)
    settings = Settings(trials, seed, cold, pareto, measure, timeout, storage, study, heartbeat)
    chosen = {"cache": cache, "reserve": reserve, "policy": policy}

    def run(jobs: Sequence[Job], draw_page: DrawPage | None = None) -> Outcome:
        files = TuneFiles(settings, output, export, html, single=len(jobs) == 1 and not shapes)
        if variants:
            return run_variants(jobs, variants, form, files)
        return run_studies(jobs, settings, form, files, draw_page)

    if model:
        from tiler.cli.model import tune_model
        from tiler.inputs.models.jobs import ModelWishes

        options.refuse_options("--model", tensor=tensors, patch=patch)
        requests, serving = options.read_model_requests(context, words, chip, pins, chosen)
        tp, ep = (1 if each is None else each for each in (parallel, expert_parallel))
        asked = ModelWishes(model, tokens or "4096", tp, ep, serving)
        raise typer.Exit(tune_model(requests, asked, form, run))
    request = options.read_request_or_project(context, words, chip, pins, tensors, **chosen)
    if not isinstance(request, Request):
        from tiler.cli.project import TuneWishes, print_tuned

        options.refuse_options("a project", shapes=shapes, output=output)
        wishes = TuneWishes(form, variants or 0, patch, html, export)
        raise typer.Exit(print_tuned(request, settings, wishes))
    options.refuse_options("an operator or a kernel file", patch=patch)
    raise typer.Exit(run(list_jobs(request, shapes)).status)
