"""A whole model: its blocks, and the norms and the head around them."""

from collections import Counter

from tiler.inputs.models.config import MOST_LAYERS, Config
from tiler.inputs.models.forward import Block, Forward, Serving
from tiler.inputs.models.quantisation import read_quantisation
from tiler.inputs.models.read_feed_forward import list_sparse_layers, read_dense, read_experts
from tiler.inputs.models.read_mixers import list_kinds, read_mixer
from tiler.ir.dtypes import find_dtype
from tiler.ir.errors import InputError


class Transformer:
    def __init__(self, path: str) -> None:
        """Raises InputError if the config has a structure that tiler does not understand."""
        config = Config(path)
        self.file, self.family = config.file, config.family
        if config.find_anywhere("is_encoder_decoder"):
            raise InputError(
                f"{self.file}: is_encoder_decoder is set, and tiler reads no such model. List its "
                "shapes with --shapes."
            )
        self.hidden = config.number("hidden_size")
        self.depth = config.number(
            "num_hidden_layers", len(config.get("layer_types") or ()) or None
        )
        if self.depth > MOST_LAYERS:
            raise config.refuse("num_hidden_layers", f"may be at most {MOST_LAYERS:,}")
        self.stated_dtype = find_dtype(config.find_anywhere("dtype", "torch_dtype"))
        self.dtype = str(self.stated_dtype or "fp16")
        self.vocabulary = config.number("vocab_size", 0)
        self.has_head = bool(self.vocabulary) and not config.get("encoder")
        self._is_tied = bool(
            config.levels[0].get("tie_word_embeddings", config.get("tie_word_embeddings"))
        )
        self._has_rms_norm = bool(config.get("rms_norm"))
        self._has_sandwich_norm = bool(config.get("sandwich_norm"))
        self._streams = config.number("hc_mult", 0)
        self.blocks: Counter[Block] = Counter()
        """Each with the number of layers that have it."""
        self._sharing_norms: set[Block] = set()
        self._read_blocks(config)
        self.quantisation = read_quantisation(config, self.depth)
        self.other_parts = _list_other_parts(config)
        config.refuse_unread()

    def _read_blocks(self, config: Config) -> None:
        kinds, sparse = list_kinds(config, self.depth), list_sparse_layers(config, self.depth)
        is_single = config.get("one_block_a_layer")
        for layer, (kind, has_experts) in enumerate(zip(kinds, sparse, strict=True)):
            if kind not in ("mlp", "experts"):
                self.blocks[read_mixer(config, kind, layer)] += 1
            elif not is_single:
                raise config.refuse("layer_types", "has layers with no mixer in this family")
            if is_single:
                has_experts, has_dense = kind == "experts", kind == "mlp"
            else:
                has_dense = not has_experts or config.get("mlp_beside_experts")
            if has_dense:
                dense = read_dense(config)
                self.blocks[dense] += 1
                if config.get("one_norm_a_layer"):
                    self._sharing_norms.add(dense)
            if has_experts:
                self.blocks[read_experts(config)] += 1

    def add_to(self, forward: Forward) -> Forward:
        for block, count in self.blocks.items():
            forward.times = count
            if block in self._sharing_norms:
                forward.map_elements("add", "add", forward.serving.rows * self.hidden)
            else:
                self._add_norms(forward)
            block.add_to(forward)
        forward.times = 1
        if self.has_head:
            self._add_norms(forward, is_last=True)
            forward.project("lm_head", -(-self.vocabulary // forward.serving.tp), self.hidden)
        return forward

    def _add_norms(self, forward: Forward, is_last: bool = False) -> None:
        """The sum of the block before and its input, and this block's norm."""
        rows = forward.serving.rows
        if self._streams:
            forward.leave_out("mixing of residual streams")
            forward.normalise("norm", self.hidden)
        elif self._has_rms_norm:
            forward.launch("add_norm", "add-rms-norm", rows=rows, cols=self.hidden)
        else:
            forward.map_elements("add", "add", rows * self.hidden)
            forward.launch("norm", "layer-norm", rows=rows, cols=self.hidden)
        if self._has_sandwich_norm and not is_last:
            forward.normalise("post_norm", self.hidden)

    def count_parameters(self) -> tuple[int, int]:
        """All, and those that one token is multiplied by. Norms and biases are not counted."""
        forward = self.add_to(Forward(Serving(), self.hidden))
        has_table = not (self._is_tied and self.has_head)
        return forward.weights + self.vocabulary * self.hidden * has_table, forward.active_weights


def _list_other_parts(config: Config) -> list[str]:
    """What a checkpoint holds beside the language model's own layers."""
    towers = [
        f"the {kind} tower"
        for kind in ("vision", "audio")
        if config.find_anywhere(f"{kind}_config")
    ]
    return towers + ["the draft layers"] * config.has_key_like("nextn_predict_layers|mtp.*layers")
