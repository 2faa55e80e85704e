"""`tune --model` plans the model that its config describes, or says what it cannot."""

import json
import math

import pytest
from conftest import ROOT

import tiler
from tiler.inputs.models.forward import OPERATORS
from tiler.inputs.models.jobs import ModelWishes, list_passes
from tiler.inputs.operators import load_built_in
from tiler.inputs.request import Request

LLAMA = json.loads((ROOT / "examples" / "llama-8b.json").read_text())
EXPERTS = {**LLAMA, "num_local_experts": 8, "num_experts_per_tok": 2}
FP8 = {"quant_method": "fp8", "weight_block_size": [128, 128]}
PUBLISHED = {  # billions of active parameters, and of all
    "DeepSeek-V3": (37, 671),
    "DeepSeek-V4-Flash": (13, 284),
    "Llama-4-Scout-17B-16E-Instruct": (17, 109),
    "MiniMax-M3": (23, 428),
    "Mixtral-8x7B-v0.1": (13, 47),
    "Nemotron-H-56B-Base-8K": (56, 56),
    "Qwen3-30B-A3B-FP8": (3.3, 30),
    "Qwen3.5-27B": (27, 27),
    "Qwen3.5-35B-A3B": (3, 35),
    "gemma-4-26B-A4B": (4, 26),
    "gpt-oss-20b": (3.6, 21),
}


def list_pass(file, chip="910b", tokens=512, tp=1, ep=1, **options):
    requests = [Request(load_built_in(op)).overridden(chip) for op in OPERATORS]
    model, (one,) = list_passes(requests, ModelWishes(str(file), str(tokens), tp, ep, options))
    return model, one


@pytest.fixture
def layers(write):
    """Each kernel's shape and calls by its name, and the pass under `None`."""

    def read(config, **wishes):
        file = write(json.dumps(config), "config.json") if isinstance(config, dict) else config
        one = list_pass(file, **wishes)[1]
        found = {job.columns["layer"]: {**job.problem.shape, **job.columns} for job in one.jobs}
        return {**found, None: one.forward}

    return read


def pick(shape, names):
    return tuple(shape.get(name) for name in names.split())


@pytest.mark.parametrize("tokens", [1, 64])
@pytest.mark.parametrize("name", PUBLISHED)
def test_the_matmuls_add_up_to_the_published_parameters(shared, name, tokens):
    model, one = list_pass(shared / "models" / f"{name}.json", tokens=tokens)
    products = [job for job in one.jobs if job.problem.operator.name.endswith("matmul")]
    sides = ("m", "n", "k", "batch")
    done = sum(j.weight * math.prod(j.problem.shape.get(s, 1) for s in sides) for j in products)
    active, total = PUBLISHED[name]
    assert done / tokens == pytest.approx(active * 1e9, rel=0.15)
    assert model.count_parameters() == (pytest.approx(total * 1e9, rel=0.05), done / tokens)
    assert not any("(no " in what for what in one.forward.left_out)


def test_deepseek_decodes_with_latent_attention_and_grouped_quantised_experts(shared, layers):
    file, wishes = shared / "models" / "DeepSeek-V3.json", {"tp": 8, "ep": 8, "kv_seq": "8k"}
    found = layers(file, tokens=1, batch=16, **wishes)
    assert pick(found["attention"], "latent heads head_dim v_dim calls") == (True, 16, 576, 512, 61)
    assert pick(found["expert_down"], "groups m n k calls") == (32, 16, 7168, 2048, 58)
    assert pick(found["expert_down"], "dtype granularity") == ("int8", "group:128")
    assert layers(file, chip="950", tokens=1, **wishes)["expert_down"]["dtype"] == "fp8"
    assert pick(layers(file, tp=8)["attention"], "latent head_dim v_dim") == (False, 192, 128)


def test_the_shapes_are_those_on_one_device(layers):
    found = layers(
        {"vision_config": {"hidden_size": 64}, "llm_config": None, "text_config": LLAMA}, tp=4
    )
    assert {
        name: pick(each, "n k calls") for name, each in found.items() if name and "n" in each
    } == {
        "qkv": (1536, 4096, 32),
        "o": (4096, 1024, 32),
        "gate_up": (7168, 4096, 32),
        "down": (4096, 3584, 32),
        "lm_head": (32064, 4096, 1),
    }
    assert pick(found["attention"], "seq heads kv_heads causal") == (512, 8, 2, True)
    assert (found["add_norm"]["calls"], found["activation"]["cols"]) == (65, 7168)
    assert layers(LLAMA, tp=16)["attention"]["kv_heads"] == 1


def test_older_names(layers):
    found = layers({"n_embd": 768, "n_head": 12, "n_layer": 12, "n_inner": None})
    assert (found["up"]["n"], found["qkv"]["n"]) == (3072, 2304)
    assert ("norm" in found, "rope" in found) == (True, False)


@pytest.mark.parametrize(
    ("tp", "ep", "expected"),
    [
        (1, 1, (8, 1024, 14336)),
        (4, 1, (8, 1024, 3584)),
        (4, 2, (4, 512, 7168)),
        (2, 8, (1, 512, 14336)),
    ],
)
def test_experts_are_shared_out(layers, tp, ep, expected):
    assert pick(layers(EXPERTS, tp=tp, ep=ep)["expert_down"], "groups m k") == expected


@pytest.mark.parametrize(
    ("keys", "windowed"),
    [
        ({"sliding_window": 512}, 32),
        ({"sliding_window": 512, "use_sliding_window": False}, 0),
        ({"sliding_window": 512, "use_sliding_window": True, "max_window_layers": 28}, 4),
        ({"sliding_window": 512, "model_type": "gemma2"}, 16),
        ({"sliding_window": 512, "sliding_window_pattern": "LLLG"}, 24),
        (
            {"sliding_window": 512, "layer_types": ["sliding_attention"] + ["full_attention"] * 31},
            1,
        ),
    ],
)
def test_windows_go_to_the_right_layers(layers, keys, windowed):
    found = layers(LLAMA | keys)
    calls = [found.get(name, {"calls": 0})["calls"] for name in ("window_attention", "attention")]
    assert calls == [windowed, 32 - windowed]


@pytest.mark.parametrize(
    ("keys", "sparse"),
    [
        ({"first_k_dense_replace": 3}, 29),
        ({"interleave_moe_layer_step": 2}, 16),
        ({"mlp_only_layers": [0, 31]}, 30),
        ({"moe_layer_freq": [0] * 30 + [1, 1]}, 2),
    ],
)
def test_experts_go_to_the_right_layers(layers, keys, sparse):
    found = layers(EXPERTS | keys)
    assert (found["expert_down"]["calls"], found["down"]["calls"]) == (sparse, 32 - sparse)


W8A8 = {"num_bits": 8, "type": "int"}


@pytest.mark.parametrize(
    ("stated", "expected", "remark"),
    [
        ({"quant_method": "awq", "bits": 4, "group_size": 64}, ("bf16", "int4", "group:64"), ""),
        (
            {"quant_method": "gptq", "bits": 3, "group_size": -1},
            ("bf16", "int4", "channel"),
            "int3",
        ),
        (FP8, ("int8", None, "group:128"), "910b2 has no fp8"),
        ({"quant_method": "mxfp4"}, ("bf16", "int4", "group:32"), "910b2 has no fp4"),
        (
            {
                "config_groups": {
                    "a": {"weights": W8A8, "input_activations": W8A8 | {"strategy": "token"}}
                }
            },
            ("int8", None, "token+channel"),
            "",
        ),
        ({**FP8, "modules_to_not_convert": ["model.layers.*.mlp"]}, ("bf16", None, None), "fp8"),
        ({"quant_method": "new", "bits": [1]}, ("bf16", None, None), ""),
    ],
)
def test_the_nearest_quantisation_is_planned(layers, stated, expected, remark):
    found = layers({**LLAMA, "quantization_config": stated})
    assert pick(found["down"], "dtype weight_dtype granularity") == expected
    assert "granularity" not in found["lm_head"]
    remarks = " ".join(found[None].remarks)
    assert remark in remarks if remark else not remarks


def test_a_gpu_plans_what_it_has_and_lists_the_rest(layers):
    found = layers(EXPERTS, chip="a100")
    assert pick(found["expert_down"], "m calls") == (128, 256)
    assert found[None].left_out["add_norm (no add-rms-norm for it on a100)"] == 65


@pytest.mark.parametrize(
    ("keys", "wishes", "message"),
    [
        ({"attn_layer_period": 8}, {}, "attn_layer_period may change the layers"),
        ({"block_configs": [{}]}, {}, "block_configs"),
        ({"layer_types": ["conv"] * 32}, {}, "layer_types has 'conv'"),
        ({"layer_types": ["full_attention"]}, {}, "an entry for each of the 32"),
        ({"num_experts": 8}, {}, "no num_experts_per_tok"),
        ({"hidden_size": "4096"}, {}, "hidden_size must be one positive whole number"),
        ({"num_hidden_layers": 10**9}, {}, "at most 10,000"),
        ({}, {"tp": 3}, "--tp 3 does not divide"),
        ({}, {"ep": 2}, "has none"),
        ({"model_type": "jetmoe"}, {}, "model_type has experts in its attention"),
        ({"H_cycles": 2}, {}, "H_cycles may change the layers"),
        (EXPERTS, {"ep": 3}, "--ep 3 does not divide"),
    ],
)
def test_what_is_not_understood_is_refused(layers, keys, wishes, message):
    with pytest.raises(tiler.InputError, match=message):
        layers(LLAMA | keys, **wishes)


def test_the_summary_comes_first_and_the_shares_last(cli, write):
    sizes = {"linear_num_key_heads": 2, "linear_num_value_heads": 4, "full_attention_interval": 4}
    sizes |= {"linear_key_head_dim": 64, "linear_value_head_dim": 64}
    file = write(json.dumps(LLAMA | sizes), "config.json")
    result = cli("tune --chip 910b --tokens 1 --trials 0 --json --model", file)
    assert "Left out    24 × linear attention" in result.err
    shares = [
        float(line.split()[-1][:-1]) for line in result.err.splitlines() if line.endswith("%")
    ]
    assert sum(shares) == pytest.approx(100, abs=0.6)
    lines = list(map(json.loads, result.out.splitlines()))
    assert len(lines) == len(shares)
    assert {"layer": "linear_in", "calls": 24} in [line["columns"] for line in lines]


def test_the_weights_on_one_device_are_counted_as_they_are_stored(layers):
    matrices, head = 32 * 4096 * (6144 + 4096 + 3 * 14336), 128256 * 4096
    assert layers(LLAMA, tp=2)[None].weight_bits == 16 * (matrices + head) // 2
    quantised = layers(LLAMA | {"quantization_config": FP8})
    assert quantised[None].weight_bits == 8 * matrices + 16 * head


def test_blocks_side_by_side_share_a_norm(layers):
    keys = ("hidden_size", "num_attention_heads", "num_hidden_layers", "vocab_size")
    found = layers({key: LLAMA[key] for key in keys} | {"model_type": "phi"})
    assert (found["norm"]["calls"], found["add"]["calls"]) == (33, 65)


def test_other_commands_send_a_model_to_tune(cli):
    assert "--model is for `tiler tune`" in cli("plan --model config.json --chip 910b").err
