"""The dtypes of a product and where its scales apply, as the options and the chip allow."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from tiler import describe as d

FLOATS = (d.FP16, d.BF16, d.FP32)
INTEGERS = (d.INT8, d.INT4)
MX = (d.MXFP8, d.MXFP4)
DTYPES = (*FLOATS, *INTEGERS, d.FP8, *MX)
OUT_DTYPES = (*FLOATS, d.INT32, d.INT8, d.FP8)
NARROW_WEIGHTS = {
    d.FP16: (*INTEGERS, d.FP8, *MX),
    d.BF16: (*INTEGERS, d.FP8, *MX),
    d.INT8: (d.INT4,),
    d.MXFP8: (d.MXFP4,),
}
"""For each dtype of A, the others that B may be stored in. The vector units widen those."""
MX_SPAN = 32
LONGEST_SPAN = 1024
GRANULARITIES = ("tensor", "channel", "token+channel", "group:N", "mx")
_OTHER_SPELLINGS = {"token": "token+channel", "channel+token": "token+channel"}


def _parse_dtype(known: Iterable[d.DType], value: object, place: str) -> str:
    if value == "":
        return ""
    dtype = d.find_dtype(value, packed=True)
    if dtype is None:
        raise d.unknown("dtype", value, map(str, known), place)
    if dtype not in known:
        raise d.InputError(f"{place} may be {_join(known)}, but not {dtype}.")
    return dtype.name


def _parse_granularity(value: object, place: str) -> str:
    word = str(value).strip().lower()
    word = _OTHER_SPELLINGS.get(word, word)
    if word.startswith("group"):
        span = int(word[6:]) if re.fullmatch(r"group:[0-9]{1,9}", word) else 0
        if span % MX_SPAN or not 0 < span <= LONGEST_SPAN:
            raise d.InputError(
                f"{place} is {value}, but a group is a multiple of {MX_SPAN} values of K, at most "
                f"{LONGEST_SPAN:,}. Write it as in group:128."
            )
        return f"group:{span}"
    if word and word not in GRANULARITIES:
        raise d.unknown("granularity", value, GRANULARITIES, place)
    return word


CHOICES = (
    d.Choice("weight_dtype", "of B, if narrower than A", "", partial(_parse_dtype, DTYPES)),
    d.Choice("out_dtype", "of C", "", partial(_parse_dtype, OUT_DTYPES)),
    d.Choice(
        "granularity", f"what a scale serves: {', '.join(GRANULARITIES)}", "", _parse_granularity
    ),
)


@dataclass(frozen=True)
class Precision:
    a: d.DType
    """The cube multiplies in this."""
    b: d.DType
    out: d.DType
    granularity: str
    """Empty if the operands have no scales."""

    @property
    def acc(self) -> d.DType:
        return d.INT32 if self.a in INTEGERS else d.FP32

    @property
    def span(self) -> int:
        """The values of K that share a scale, or 0 if all do."""
        return MX_SPAN if self.granularity == "mx" else int(self.granularity.partition(":")[2] or 0)

    @property
    def widens(self) -> bool:
        return self.b is not self.a

    @property
    def scales_weights(self) -> bool:
        """Whether B is scaled as it is widened, so that the cube gets true values."""
        return self.widens and self.a in FLOATS

    @property
    def scales_groups(self) -> bool:
        """Whether the sum over each group of K is scaled on its own."""
        return self.granularity.startswith("group") and not self.scales_weights

    @property
    def result_scales(self) -> str:
        """The granularity of those that apply to the finished sums, if any do."""
        if self.scales_groups:
            return ""
        if self.scales_weights or self.a in MX:
            return "tensor" if self.out.bits == 8 else ""
        return self.granularity

    @property
    def is_plain(self) -> bool:
        return not self.granularity


def read_precision(shape: d.Shape) -> Precision:
    """Fills in the options that are left out, and checks none."""
    a, b, out = (
        d.find_dtype(shape.get(name), packed=True)
        for name in ("dtype", "weight_dtype", "out_dtype")
    )
    assert a
    b, granularity = b or a, str(shape.get("granularity", ""))
    needs_scales = out not in (None, *((d.INT32,) if a in INTEGERS else FLOATS))
    if not granularity and b in MX:
        granularity = "mx"
    elif not granularity and (b is not a or needs_scales):
        granularity = "channel"
    if a in INTEGERS:
        return Precision(a, b, out or (d.FP16 if granularity else d.INT32), granularity)
    return Precision(a, b, out or (a if a in FLOATS else d.BF16), granularity)


def name_kind(shape: d.Shape) -> str:
    """Kernels with scales have their error measured apart."""
    return "" if read_precision(shape).is_plain else "quantised"


def choose_precision(k: d.Builder) -> Precision:
    """Raises InputError for a combination that makes no sense, or that the chip lacks."""
    words = {choice.name: k.choice(choice.name) for choice in CHOICES}
    precision = read_precision({"dtype": k.dtype.name, **words})
    if k.chip.gpu and not precision.is_plain:
        raise d.InputError(
            f"scales and narrow weights are not modelled on {k.chip.name}. Give A and B one of "
            f"{_join(k.chip.cube.cycles)}, with no --granularity, or choose an Ascend chip."
        )
    _check_dtypes(k, precision)
    _check_granularity(k, precision)
    return precision


def _check_dtypes(k: d.Builder, precision: Precision) -> None:
    chip, a, b, out = k.chip, precision.a, precision.b, precision.out
    if a.name not in chip.cube.cycles:
        usable = [each for each in DTYPES if each.name in chip.cube.cycles]
        raise d.InputError(
            f"the cube unit of {chip.name} has no {a}. Choose a dtype that it has: {_join(usable)}."
        )
    weights = [a, *(e for e in NARROW_WEIGHTS.get(a, ()) if e.name in chip.vector.dtypes)]
    if b not in weights:
        raise d.InputError(
            f"with --dtype {a} on {chip.name}, --weight-dtype may be {_join(weights)}, but not {b}."
        )
    outputs = [each for each in OUT_DTYPES if each.name in chip.vector.dtypes]
    if precision.acc is not d.INT32:
        outputs = [each for each in outputs if each is not d.INT32]
    if out not in outputs:
        raise d.InputError(
            f"with --dtype {a}, {chip.name} can write {_join(outputs)}, but not {out}. "
            "Choose another --out-dtype."
        )
    if out is d.INT32 and not precision.is_plain:
        outputs.remove(out)
        raise d.InputError(f"a scaled result is no int32. --out-dtype may be {_join(outputs)}.")


def _check_granularity(k: d.Builder, precision: Precision) -> None:
    a, b = precision.a, precision.b
    known: tuple[str, ...] = ("tensor", "channel", "token+channel")
    if b in MX:
        known = ("mx",)
    elif precision.scales_weights:
        known = ("tensor", "channel", "group:N")
    elif a not in FLOATS:
        known = (*known, "group:N")
    if precision.granularity and re.sub(r"\d+", "N", precision.granularity) not in known:
        raise d.InputError(
            f"with {a} A and {b} B, --granularity may be {_join(known)}, "
            f"but not {precision.granularity}."
        )
    if precision.scales_groups and k.flag("bias"):
        raise d.InputError(
            f"a bias is not modelled where the sum of each group of {a} is scaled. "
            "Leave out --bias, or choose another --granularity."
        )


def _join(words: Iterable[object]) -> str:
    return " or ".join(", ".join(map(str, words)).rsplit(", ", 1))
