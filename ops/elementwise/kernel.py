"""The kernel of elementwise."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tiler import describe as d

TILES = (256, 512, 1024, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768)
SHARE_BYTES = 512
"""A core's run starts on a multiple of this, where copies are fastest."""
LONGEST_CHAIN = 8


class Function(NamedTuple):
    instructions: tuple[str, ...]
    formula: Callable[..., Any]
    operand: str = ""
    """What its second input is, if it has one."""
    scratch: bool = False
    """Whether it works in fp32, with a buffer for what lies between its instructions."""


def gelu(x: Any) -> Any:
    return x / (1 + np.exp(-1.5957691216057308 * (x + 0.044715 * x**3)))


FUNCTIONS = {
    "add": Function(("add",), np.add, "y"),
    "mul": Function(("mul",), np.multiply, "y"),
    "maximum": Function(("add",), np.maximum, "y"),
    "copy": Function((), np.copy),
    "relu": Function(("scalar",), lambda x: np.maximum(x, 0)),
    "exp": Function(("exp",), lambda x: np.exp(np.minimum(x, 80))),
    "sigmoid": Function(
        ("scalar", "exp", "scalar", "div"), lambda x: 1 / (1 + np.exp(-x)), "", True
    ),
    "gelu": Function(("mul", "scalar", "scalar", "mul", "exp", "scalar", "div"), gelu, "", True),
    "scale": Function(("scalar",), lambda x: x / 8),
    "mask": Function(("select",), lambda x, hidden: np.where(hidden > 0, -1e4, x), "mask"),
}


def parse_chain(text: object, place: str) -> str:
    names = [name.strip().lower() for name in str(text).split("+")]
    for name in names:
        if name not in FUNCTIONS:
            raise d.unknown("function", name, FUNCTIONS, place)
    if len(names) > LONGEST_CHAIN:
        raise d.InputError(f"{place}: a chain may have at most {LONGEST_CHAIN} functions.")
    return "+".join(names)


def operands(chain: str) -> dict[str, Function]:
    """Each function, by the name of its second input or else by its position."""
    named: dict[str, Function] = {}
    for position, function in enumerate(map(FUNCTIONS.__getitem__, chain.split("+")), 1):
        name = function.operand
        named[name if name and name not in named else f"{name}{position}"] = function
    return named


def describe(k: d.Builder) -> None:
    elements, dtype, chain = k.size("elements"), k.dtype, operands(k.choice("fn"))
    tile = k.param("tile", "elements per tile", "tile", [d.each(TILES)], step=64, upto=elements)
    cores = k.core_param()
    help = "slots for each input and the output"
    depth = k.param("depth", help, "depth", [1, 2, 3, 4], most=4, upto=4)
    share = d.let("share", d.align_up(d.ceil_div(elements, cores), SHARE_BYTES // dtype.size))
    runs = k.tiles(elements, share)
    k.kernel.block_dim = runs.count

    kinds = {"x": dtype}
    kinds |= {n: d.UINT8 if f.operand == "mask" else dtype for n, f in chain.items() if f.operand}
    inputs = [k.tensor(name, "input", kind, (elements,)) for name, kind in kinds.items()]
    output = k.tensor("out", "output", dtype, (elements,))
    names = [name for function in chain.values() for name in function.instructions]
    if names:  # a plain copy leaves from the buffer that it arrives in
        kinds["out"] = dtype
    buffers = [k.buffer(name, "ub", kind, (tile,), depth) for name, kind in kinds.items()]

    scratch = any(function.scratch for function in chain.values())
    widened = bool(names) and dtype.size < 4 and (scratch or dtype.name in k.chip.vector.cast_only)
    if widened:
        names += ["cast"] * sum(kind is dtype for kind in kinds.values())
    if not k.chip.vector.registers:
        second = scratch or (widened and any(f.operand == "y" for f in chain.values()))
        if widened or second:
            k.buffer("fp32 work", "ub", d.FP32, (tile,), widened + second)

    with k.phase(runs, cores=cores), k.loop(runs.size, tile) as length:
        tiles = [buffer.tile() for buffer in buffers]
        for tensor, target in zip(inputs, tiles, strict=False):
            k.copy(tensor, target, length)
        if names:
            size = 4 if widened else dtype.size
            k.compute(tiles, *(d.Instruction(name, length, size=size) for name in names))
        k.copy(tiles[-1], output, length)

    if not k.chip.padded_copy:
        ragged = elements * min(kind.size for kind in kinds.values()) % d.BLOCK_BYTES > 0
        k.note(ragged, "no padded copy: the last tile must overlap the one before, to end on 32 B")
    k.kernel.structure = "Each core takes one run of perCore elements, and streams it through UB."
    k.fields("uint64_t", elements=(elements, "in all"))
    k.fields(
        "uint32_t",
        usedCoreNum=(k.kernel.block_dim, "block dim"),
        perCore=(d.minimum(share, elements), "elements for each core"),
        lastCore=(d.tail(elements, share), "elements for the last"),
        tile=(tile, "elements per tile"),
        depth=(depth, "slots in each queue"),
    )


def replay(run: d.Replay) -> None:
    t, chain = run.data, operands(run.option("fn"))
    inputs = {name: run.input(name) for name in ("x", *(n for n in chain if chain[n].operand))}

    def through_chain(read: Callable[[str], Any]) -> Any:
        values = read("x")
        for name, function in chain.items():
            values = function.formula(values, *([read(name)] if function.operand else []))
        return values

    def task(w: Any) -> None:
        span = (w.start, w.length)
        values = through_chain(lambda name: run.buffer("ub", name).put(inputs[name].read(span)))
        for name in ("fp32 work", "out"):
            if buffer := run.buffer("ub", name):
                values = buffer.put(values)
        out.write(values, span)

    out = run.output("out", lambda span: through_chain(lambda name: inputs[name].read(span)))
    run.phase(
        lambda core: run.runs(core, t.perCore, t.lastCore, t.tile),
        lambda w: {out: [(w.start, w.length)]},
        task,
    )
