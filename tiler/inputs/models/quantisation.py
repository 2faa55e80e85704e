"""How a model's weights are stored, and the nearest to that which a chip can multiply."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tiler.inputs.models.config import Config, load_families

PARTS = {
    "attention": r"self_attn|attention",
    "mixer": r"linear_attn|mamba",
    "shared": r"shared_experts?",
    "experts": r"experts",
    "mlp": r"mlp|feed_forward",
}
"""The parts of a layer that may be quantised, each by its name in a checkpoint."""
_WHOLE_PART = r"[.*\\$]*((q|o|out|down)_proj[.*$]*)?$"
_LEAST_GROUP, _LARGEST_GROUP = 32, 1024


@dataclass(frozen=True)
class Scheme:
    bits: int
    is_float: bool
    activations: bool
    """Whether they are quantised as the weights are."""
    granularity: str

    def __str__(self) -> str:
        dtype = f"{'fp' if self.is_float else 'int'}{self.bits}"
        what = "weights and activations" if self.activations else "weights"
        return f"{dtype} {what}, scaled by {self.granularity.replace('block:', 'blocks of ')}"

    def list_nearest(self) -> Iterator["Scheme"]:
        """What tiler can express, from the nearest on."""
        kind, _, size = self.granularity.partition(":")
        grouped = self.granularity
        if size or kind == "mx":
            span = int(size.partition("x")[0] or _LEAST_GROUP) // _LEAST_GROUP * _LEAST_GROUP
            grouped = f"group:{min(max(span, _LEAST_GROUP), _LARGEST_GROUP)}"
        bits = 8 if self.bits > 4 else 4
        if self.is_float:
            yield replace(
                self, bits=bits, granularity="mx" if bits == 4 or kind == "mx" else grouped
            )
        if self.activations and (bits == 8 or not self.is_float):
            yield Scheme(bits, False, True, grouped)
        yield Scheme(bits, False, False, grouped.removeprefix("token+"))

    def list_options(self, dtype: str) -> dict[str, str]:
        """Those of a matmul whose result is in `dtype`."""
        narrow = f"{'mx' * (self.granularity == 'mx')}{'fp' if self.is_float else 'int'}{self.bits}"
        if self.activations:
            return {"dtype": narrow, "out_dtype": dtype, "granularity": self.granularity}
        return {"dtype": dtype, "weight_dtype": narrow, "granularity": self.granularity}


@dataclass(frozen=True)
class Quantisation:
    schemes: Mapping[str, Scheme]
    """For each of PARTS that is quantised."""
    unknown: str = ""
    """The name of a method that tiler cannot read."""


def read_quantisation(config: Config, depth: int) -> Quantisation:
    given = config.find_anywhere("quantization_config", "compression_config", "quantize")
    stated = given if isinstance(given, dict) else {"quant_method": given}
    method = str(stated.get("quant_algo") or stated.get("quant_method")).lower()
    try:
        scheme = _read_scheme(stated, method) if given else None
    except (AttributeError, LookupError, TypeError, ValueError, StopIteration):
        return Quantisation({}, method)
    schemes = {p: scheme for p in PARTS if scheme and not _is_left_as_is(p, stated, depth)}
    if known := load_families()["quantisations"].get(str(config.get("expert_dtype"))):
        schemes["experts"] = Scheme(**known)
    return Quantisation(schemes)


def _read_scheme(stated: Mapping[str, Any], method: str) -> Scheme:
    if groups := stated.get("config_groups"):
        group = next(iter(groups.values()))
        weights, inputs = group["weights"], group.get("input_activations")
        bits, is_float = int(weights["num_bits"]), weights["type"] == "float"
        is_alike = bool(inputs) and inputs["num_bits"] == bits
        kind = "tensor" if weights.get("strategy") == "tensor" else "channel"
        by_token = is_alike and inputs.get("strategy") == "token"
        scheme = Scheme(bits, is_float, is_alike, "token+channel" if by_token else kind)
        block, size = weights.get("block_structure"), weights.get("group_size")
    else:
        scheme = Scheme(**load_families()["quantisations"][method])
        own = 8 if stated.get("load_in_8bit") else stated.get("bits") or stated.get("w_bit")
        scheme = replace(scheme, bits=int(own or scheme.bits))
        block, size = stated.get("weight_block_size"), stated.get("group_size")
        if stated.get("activation_scheme") == "static":
            scheme = replace(scheme, granularity="tensor")
    if block:
        return replace(scheme, granularity=f"block:{int(block[-1])}x{int(block[0])}")
    if size:
        return replace(scheme, granularity=f"group:{size}" if int(size) > 0 else "channel")
    return scheme


def _is_left_as_is(part: str, stated: Mapping[str, Any], depth: int) -> bool:
    """Whether the config exempts it: by a pattern, or layer by layer in more than a few."""
    keys = ("modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules")
    names = [str(name) for key in keys if isinstance(stated.get(key), list) for name in stated[key]]
    pattern = re.compile(rf"(?<![a-z_])({PARTS[part]}){_WHOLE_PART}")
    numbers = [re.search(r"layers\.(\d+)\.", name) for name in names if pattern.search(name)]
    return None in numbers or len({found[1] for found in numbers if found}) > depth // 8
