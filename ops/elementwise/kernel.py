"""The kernel of elementwise."""

from tiler import describe as d

from .formula import FUNCTIONS, Function, name_functions

TILES = (256, 512, 1024, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768)
SHARE_BYTES = 512
"""A core's run starts on a multiple of this, where copies are fastest."""
LONGEST_CHAIN = 8


def parse_chain(text: object, place: str) -> str:
    names = [name.strip().lower() for name in str(text).split("+")]
    for name in names:
        if name not in FUNCTIONS:
            raise d.unknown("function", name, FUNCTIONS, place)
    if len(names) > LONGEST_CHAIN:
        raise d.InputError(f"{place}: a chain may have at most {LONGEST_CHAIN} functions.")
    return "+".join(names)


def describe(k: d.Builder) -> None:
    elements, dtype, chain = k.size("elements"), k.dtype, name_functions(k.choice("fn"))
    tile = k.param("tile", "elements per tile", "tile", [d.each(TILES)], step=64, upto=elements)
    cores = k.core_param()
    help = "slots for each input and the output"
    depth = k.param("depth", help, "depth", [1, 2, 3, 4], most=4, upto=4)
    share = d.let("share", d.align_up(d.ceil_div(elements, cores), SHARE_BYTES // dtype.size))
    runs = k.tiles(elements, share)
    k.kernel.block_dim = runs.count

    kinds = {"x": dtype}
    kinds |= {n: d.UINT8 if f.operand == "mask" else dtype for n, f in chain.items() if f.operand}
    inputs = {name: k.tensor(name, "input", kind, (elements,)) for name, kind in kinds.items()}
    output = k.tensor("out", "output", dtype, (elements,))
    computes = any(function.steps for function in chain.values())
    if computes:  # a plain copy leaves from the buffer that it arrives in
        kinds["out"] = dtype
    buffers = {name: k.buffer(name, "ub", kind, (tile,), depth) for name, kind in kinds.items()}

    has_scratch = any(function.uses_scratch for function in chain.values())
    is_narrow = dtype.size < 4 and (has_scratch or dtype.name in k.chip.vector.cast_only)
    widens = computes and is_narrow
    has_spare = has_scratch or (widens and any(f.operand == "y" for f in chain.values()))
    slots = int(widens) + int(has_spare)
    work = k.temporary("fp32 work", d.FP32, (tile,), slots) if slots else None

    with k.phase(runs, cores=cores), k.cut(runs, tile) as some:
        views = {name: buffer.tile()[: some.size] for name, buffer in buffers.items()}
        for name, tensor in inputs.items():
            k.move(tensor[some], views[name])
        if computes:
            spare = [work.slot(number)[: some.size] for number in range(slots)] if work else []
            k.vector(*list_ops(chain, views, spare, widens))
        k.move(views["out" if computes else "x"], output[some])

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


def list_ops(
    chain: dict[str, Function], views: dict[str, d.View], spare: list[d.View], widens: bool
) -> list[d.Op]:
    """The chain's instructions. If it `widens`, the first spare view holds its value in fp32."""
    result = spare[0] if widens else views["out"]
    ops = [d.Op("cast", result, views["x"])] if widens else []
    value = result if widens else views["x"]
    for name, function in chain.items():
        named = {"x": value, "out": result, "t": spare[-1] if spare else result}
        if function.operand:
            named["y"] = views[name]
        if function.operand == "y" and widens:
            ops.append(d.Op("cast", spare[-1], views[name]))
            named["y"] = spare[-1]
        for opcode, target, *operands in function.steps:
            given = (named[each] if isinstance(each, str) else each for each in operands)
            ops.append(d.Op(opcode, named[target], *given))
            value = result
    if widens:
        ops.append(d.Op("cast", views["out"], result))
    return ops
