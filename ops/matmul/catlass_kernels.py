"""Which of catlass's kernels computes a problem. Names are as of hicann/catlass @ 0dfcf9df."""

from typing import NamedTuple

from tiler import describe as d

from .precision import MX, Precision, read_precision

A2, ASCEND_950 = "AtlasA2", "Ascend950"
ARCH_TAGS = {2201: A2, 3510: ASCEND_950}


class Template(NamedTuple):
    name: str
    policy: str = ""
    """Empty for the ping-pong policy of the plain kernels."""

    @property
    def is_tla(self) -> bool:
        """Whether it takes its sizes as `tla::Shape`."""
        return self.name.endswith("Tla")

    @property
    def counts_stages(self) -> bool:
        """Whether its policy takes the stages of L0A and of L0B apart."""
        return self.policy == "MmadAtlasA2PreloadAsync"


class Entry(NamedTuple):
    """Quantised kernels, by the options that they serve."""

    arch: str
    dtypes: tuple[d.DType, d.DType]
    granularities: tuple[str, ...]
    outputs: tuple[d.DType, ...]
    single: str
    grouped: str
    """Either is empty if catlass has no such kernel."""
    policy: str

    def spell(self) -> str:
        a, b = self.dtypes
        outputs = "|".join(map(str, self.outputs))
        return f"{a} x {b} -> {outputs} by {'|'.join(self.granularities)}"


HALVES, W8A8, PER_TOKEN = (d.FP16, d.BF16), (d.INT8, d.INT8), ("token+channel",)
PROLOGUE = "MmadAtlasA2PingPongWithPrologue"
QUANTISED = (
    Entry(
        *(A2, W8A8, PER_TOKEN, HALVES),
        "QuantMatmulMultiStageWorkspace",
        "GroupedMatmulSliceMPerTokenDequantMultiStageWorkspace",
        "MmadAtlasA2PreloadAsyncWithCallback",
    ),
    Entry(A2, (d.FP16, d.INT8), ("tensor",), (d.FP16,), "W8A16Matmul", "", PROLOGUE),
    Entry(A2, (d.INT8, d.INT4), ("tensor",), (d.FP16,), "W4A8Matmul", "", PROLOGUE),
    Entry(
        *(A2, (d.INT4, d.INT4), PER_TOKEN, (d.BF16,)),
        *("W4A4MatmulPerTokenPerChannelDequant", ""),
        "MmadAtlasA2W4A4MatmulPerTokenPerChannelDequant",
    ),
    Entry(
        ASCEND_950, W8A8, PER_TOKEN, HALVES, "", "GroupedMatmulSliceMPerTokenTla", "MmadPingpong"
    ),
    Entry(
        *(ASCEND_950, W8A8, ("tensor", "channel"), (d.FP16,)),
        *("", "GroupedMatmulSliceMFixpipeDequantTla", "MmadDequant"),
    ),
    *(
        Entry(
            *(ASCEND_950, (each, each), ("mx",), (*HALVES, d.FP32)),
            *("MxMatmulTla", "GroupedMxMatmulSliceMTla", "MmadMx"),
        )
        for each in MX
    ),
)


def find_template(problem: d.Problem) -> Template:
    """Raises InputError if catlass has none."""
    chip, shape = problem.chip, problem.shape
    if chip.arch not in ARCH_TAGS:
        raise d.InputError(f"catlass does not support {chip.name}. Emit --as tcube or --as struct.")
    arch, precision, is_grouped = ARCH_TAGS[chip.arch], read_precision(shape), "groups" in shape
    if precision.is_plain and not is_grouped:
        return Template(_name_plain_kernel(arch, shape))
    if shape["bias"]:
        raise d.InputError(
            "catlass's grouped and quantised examples add no bias. Leave out --bias, or emit "
            "--as struct for a kernel of your own."
        )
    if not precision.is_plain:
        return _find_quantised(arch, precision, shape)
    if arch == A2:
        return Template("GroupedMatmulSliceM", "MmadAtlasA2PreloadAsync")
    return Template("GroupedMatmulSliceMTla", "MmadPingpong")


def _name_plain_kernel(arch: str, shape: d.Shape) -> str:
    bias, batched = shape["bias"], shape["batch"] != 1
    if bias and batched:
        raise d.InputError(
            "catlass's batched matmul adds no bias. Leave out --bias or --batch, "
            "or emit --as tcube."
        )
    if not bias:
        return "BatchedMatmul" if batched else "BasicMatmul"
    if arch == A2:
        return "MatmulBias (policy MmadAtlasA2PingpongBias)"
    return "BasicMatmulTla (which takes a bias, and these sizes as tla::Shape)"


def _find_quantised(arch: str, precision: Precision, shape: d.Shape) -> Template:
    """A grouped kernel also serves a single product, as one group."""
    is_grouped = "groups" in shape
    entries = [e for e in QUANTISED if e.arch == arch and (e.grouped or not is_grouped)]
    for entry in entries:
        if (
            entry.dtypes == (precision.a, precision.b)
            and precision.granularity in entry.granularities
            and precision.out in entry.outputs
        ):
            break
    else:
        raise d.InputError(
            f"catlass has no kernel for these dtypes and scales on the {arch}. It has: "
            f"{'; '.join(each.spell() for each in entries)}. Emit --as struct for a kernel of "
            "your own."
        )
    if shape.get("batch", 1) == 1:
        return Template(
            entry.grouped if is_grouped else entry.single or entry.grouped, entry.policy
        )
    if precision.a in MX:
        return Template("MxBatchedMatmulTla", entry.policy)
    raise d.InputError(
        "of catlass's quantised matmuls, only those for MX take a batch. Leave out --batch."
    )
