"""The kernels of elementwise, in which each core streams one run of elements through UB."""

from tiler import describe as d

from . import adamw
from .broadcast import Broadcast
from .chain import Chain, find_option_dtype
from .formula import FUNCTIONS

TILES = (256, 512, 1024, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768)
SHARE_BYTES = 512
"""A core's run starts on a multiple of this, where copies are fastest."""
LONGEST_CHAIN = 8


def parse_chain(text: object, place: str) -> str:
    names = [name.strip().lower() for name in str(text).split("+")]
    for name in names:
        if name in adamw.NAMES and len(names) > 1:
            raise d.InputError(f"{place}: {name} has several outputs, so it must stand alone.")
        if name not in (*FUNCTIONS, *adamw.NAMES):
            raise d.unknown("function", name, (*FUNCTIONS, *adamw.NAMES), place)
    if len(names) > LONGEST_CHAIN:
        raise d.InputError(f"{place}: a chain may have at most {LONGEST_CHAIN} functions.")
    return "+".join(names)


def describe(k: d.Builder) -> None:
    if not k.has("broadcast") == k.has("rows") == k.has("cols"):
        raise d.InputError(
            "--broadcast, --rows and --cols go together, in place of --elements, as in: "
            "--broadcast row --rows 4k --cols 4k"
        )
    if k.choice("fn") in adamw.NAMES:
        Stream(k).describe_adamw()
    elif k.has("broadcast"):
        Broadcast(k).describe()
    else:
        Stream(k).describe_chain()


class Stream:
    def __init__(self, k: d.Builder) -> None:
        self.k, self.elements = k, k.size("elements")
        choices, help = [d.each(TILES)], "slots for each input and the output"
        self.tile = k.param(
            "tile", "elements per tile", "tile", choices, step=64, upto=self.elements
        )
        self.cores = k.core_param()
        self.depth = k.param("depth", help, "depth", [1, 2, 3, 4], most=4, upto=4)
        even = d.ceil_div(self.elements, self.cores)
        self.share = d.let("share", d.align_up(even, SHARE_BYTES // k.dtype.size))
        self.runs = k.tiles(self.elements, self.share)
        k.kernel.block_dim = self.runs.count

    def declare(
        self, inputs: dict[str, d.DType], outputs: dict[str, d.DType], computes: bool = True
    ) -> None:
        """Unless it `computes`, its output leaves from the buffer that it arrives in."""
        k, shape = self.k, (self.elements,)
        is_state = k.choice("fn") in adamw.NAMES
        self.inputs = [
            k.tensor(name, "input", kind, shape, stored=is_state) for name, kind in inputs.items()
        ]
        self.outputs = [k.tensor(name, "output", kind, shape) for name, kind in outputs.items()]
        self.queues = {
            name: k.buffer(name, "ub", kind, (self.tile,), self.depth)
            for name, kind in (inputs | outputs if computes else inputs).items()
        }

    def load(self, some: d.Range) -> dict[str, d.View]:
        """Takes a slot of every queue, and fills those of the inputs."""
        views = {name: queue.tile()[: some.size] for name, queue in self.queues.items()}
        for tensor in self.inputs:
            self.k.move(tensor[some], views[tensor.name])
        return views

    def describe_chain(self) -> None:
        k, chain = self.k, Chain(self.k)
        self.declare({"x": k.dtype, **chain.operands}, {"out": chain.out_dtype}, chain.computes)
        slots = chain.spare_slots
        work = k.temporary("fp32 work", d.FP32, (self.tile,), slots) if slots else None
        with k.phase(self.runs, cores=self.cores), k.cut(self.runs, self.tile) as some:
            views = self.load(some)
            if chain.computes:
                spare = [work.slot(number)[: some.size] for number in range(slots)] if work else []
                k.vector(*chain.list_ops(views, spare))
            k.move(views["out" if chain.computes else "x"], self.outputs[0][some])
        self.declare_tiling_data()

    def describe_adamw(self) -> None:
        k = self.k
        if k.has("broadcast") or k.has("out_dtype"):
            raise d.InputError(
                f"{k.choice('fn')} updates its inputs, so it takes no --broadcast or --out-dtype."
            )
        kinds = dict.fromkeys(("x", "m", "v"), k.dtype) | {"grad": find_option_dtype(k, "y_dtype")}
        if k.choice("fn") == "amsgrad":
            kinds["v max"] = k.dtype
        updated = {name: new for name, new in adamw.UPDATED.items() if name in kinds}
        self.declare(kinds, dict.fromkeys(updated.values(), k.dtype))
        narrow = [name for name, kind in kinds.items() if kind is not d.FP32]
        work = k.temporary("fp32 work", d.FP32, (self.tile,), len(narrow)) if narrow else None
        with k.phase(self.runs, cores=self.cores), k.cut(self.runs, self.tile) as some:
            views = self.load(some)
            wide = {n: work.slot(at)[: some.size] for at, n in enumerate(narrow)} if work else {}
            new = {name: wide.get(name, views[output]) for name, output in updated.items()}
            k.vector(
                *(d.Op("cast", view, views[name]) for name, view in wide.items()),
                *adamw.list_ops(views | wide, new),
                *(d.Op("cast", views[out], wide[n]) for n, out in updated.items() if n in wide),
            )
            for tensor in self.outputs:
                k.move(views[tensor.name], tensor[some])
        self.declare_tiling_data()

    def declare_tiling_data(self) -> None:
        k, elements = self.k, self.elements
        if not k.chip.padded_copy:
            ragged = (
                elements * min(each.dtype.size for each in k.kernel.tensors) % d.BLOCK_BYTES > 0
            )
            k.note(
                ragged, "no padded copy: the last tile must overlap the one before, to end on 32 B"
            )
        k.kernel.structure = (
            "Each core takes one run of perCore elements, and streams it through UB."
        )
        k.fields("uint64_t", elements=(elements, "in all"))
        k.fields(
            "uint32_t",
            usedCoreNum=(k.kernel.block_dim, "block dim"),
            perCore=(d.minimum(self.share, elements), "elements for each core"),
            lastCore=(d.tail(elements, self.share), "elements for the last"),
            tile=(self.tile, "elements per tile"),
            depth=(self.depth, "slots in each queue"),
        )
