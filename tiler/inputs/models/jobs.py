"""The problems of a model's forward passes, each with how often it is launched."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

from tiler.inputs.models.forward import ATTENTION, MATMUL, Forward, Layer, Serving
from tiler.inputs.models.quantisation import Scheme
from tiler.inputs.models.transformer import Transformer
from tiler.inputs.operators import load_built_in
from tiler.inputs.request import Request
from tiler.inputs.several import several
from tiler.inputs.workload import Job, collect_jobs, list_problems
from tiler.ir.chip import Chip
from tiler.ir.dtypes import find_dtype
from tiler.ir.errors import InputError
from tiler.ir.given import Given, givens, name_key
from tiler.ir.operator import option_flag
from tiler.ir.sizes import parse_size

SERVING_OPTIONS = ("batch", "kv_seq", "page_size", "dtype")
"""Shape options that describe the whole pass. Any other overrides that of each kernel."""
_FLOATS = ("fp16", "bf16", "fp32")


@dataclass(frozen=True)
class ModelWishes:
    config: str
    tokens: str = "4096"
    tp: int = 1
    ep: int = 1
    options: Mapping[str, object] = field(default_factory=dict)
    """Those of SERVING_OPTIONS that are given."""


@dataclass
class Pass:
    """A forward pass on one chip."""

    chip: Chip
    forward: Forward
    jobs: list[Job] = field(default_factory=list)


def list_passes(requests: Sequence[Request], wishes: ModelWishes) -> tuple[Transformer, list[Pass]]:
    """With jobs for the layers that `requests` has an operator for."""
    for option, value in (("--tp", wishes.tp), ("--ep", wishes.ep)):
        if value < 1:
            raise InputError(f"{option} is {value}, but must be at least 1.")
    model, passes = Transformer(wishes.config), []
    by_name = {request.operator.name: request for request in requests}

    def list_jobs() -> Iterator[Job]:
        for serving, chip in product(_list_servings(model, wishes), requests[0].chips()):
            passes.append(_make_pass(model, serving, chip, by_name))
            yield from passes[-1].jobs

    collect_jobs(list_jobs())
    if wishes.ep > 1 and "routing" not in passes[0].forward.left_out:
        raise InputError(f"--ep shares out experts, and {model.file} has none. Leave it out.")
    return model, passes


def _list_servings(model: Transformer, wishes: ModelWishes) -> Iterator[Serving]:
    def list_sizes(name: str, value: object) -> Iterator[int]:
        flag = option_flag(name)
        for each in several(Given(name, value), flag) if value is not None else ():
            if (number := parse_size(each, flag)) < 1:
                raise InputError(f"{flag} is {number}, but must be at least 1.")
            yield number

    def list_option(name: str, default: int) -> list[int]:
        return list(list_sizes(name, wishes.options.get(name))) or [default]

    words = several(Given("dtype", wishes.options.get("dtype", model.dtype)), "--dtype")
    dtypes = [str(find_dtype(word) or word) for word in words]
    for tokens in list_sizes("tokens", wishes.tokens):
        sizes = list_option("kv_seq", tokens), list_option("batch", 1), list_option("page_size", 0)
        for kv_seq, batch, page_size, dtype in product(*sizes, dtypes):
            yield Serving(tokens, kv_seq, batch, page_size, dtype, wishes.tp, wishes.ep)


def _can_run(chip: Chip, op: str, shape: Mapping[str, Any]) -> bool:
    try:
        Request(load_built_in(op), Given("chip", chip), givens(shape)).problem()
    except InputError:
        return False
    return True


def _make_pass(
    model: Transformer, serving: Serving, chip: Chip, requests: Mapping[str, Request]
) -> Pass:
    forward = Forward(serving, model.hidden, can_run=partial(_can_run, chip))
    typed = {name_key(given.name) for request in requests.values() for given in request.shape}
    if serving.dtype in _FLOATS and typed.isdisjoint(("weight_dtype", "granularity")):
        nearest = {
            each: _find_nearest(each, forward, chip) for each in model.quantisation.schemes.values()
        }
        schemes = model.quantisation.schemes.items()
        forward.schemes = {part: found for part, each in schemes if (found := nearest[each])}
    made = Pass(chip, model.add_to(forward))
    for layer, calls in forward.calls.items():
        if layer.op in requests:
            made.jobs += _list_layer_jobs(made, requests[layer.op], layer, calls, model.file)
    return made


def _find_nearest(wanted: Scheme, forward: Forward, chip: Chip) -> Scheme | None:
    for scheme in wanted.list_nearest():
        if forward.can_run(
            MATMUL, {"m": 1, "n": 1, "k": 1, **scheme.list_options(forward.serving.dtype)}
        ):
            if scheme != wanted:
                lacking = "tiler" if scheme == next(wanted.list_nearest()) else chip.name
                forward.remarks[f"{lacking} has no {wanted}: planned as {scheme}"] = None
            return scheme
    forward.remarks[
        f"{chip.name} has nothing near {wanted}: planned in {forward.serving.dtype}"
    ] = None
    return None


def _list_layer_jobs(made: Pass, base: Request, layer: Layer, calls: int, file: str) -> list[Job]:
    """A kernel that the chip lacks is left out. If it is a plain one, the options are wrong."""
    own = (Given(name, value, file) for name, value in layer.options)
    settings = {"cache": Given("cache", "model"), **base.settings}
    request = replace(
        base, chip=Given("chip", made.chip), shape=(*own, *base.shape), settings=settings
    )
    try:
        problems = list(list_problems(request))
    except InputError:
        is_plain = layer.op == MATMUL or (layer.op == ATTENTION and not made.chip.gpu)
        if is_plain or (base.shape and _can_run(made.chip, layer.op, dict(layer.options))):
            raise
        made.forward.left_out[f"{layer.name} (no {layer.op} for it on {made.chip.name})"] += calls
        return []
    return [Job(each, calls, {"layer": layer.name, "calls": calls}) for each in problems]
