"""Attention as models are served: latent and paged keys, windows, and unequal lengths."""

import json
import random

import pytest
from problems import CHIPS
from tiler.ops.flash_attn import OPERATOR

import tiler
from tiler.checks.bounds import view_checks
from tiler.interpret.verify import verify
from tiler.ir.captured import Captured, CapturedTensor
from tiler.ir.check import breaches

LATENT = {"head_dim": 576, "v_dim": 512, "latent": True, "kv_heads": 1}
SHAPES = {
    "own V width": {"seq": 100, "heads": 2, "head_dim": 192, "v_dim": 120, "causal": True},
    "latent, kept": {"seq": 1, "kv_seq": 300, "heads": 16, "tiling": {"Bc": 64}, **LATENT},
    "latent, loaded again": {"seq": 1, "kv_seq": 600, "heads": 4, "tiling": {"Bc": 256}, **LATENT},
    "small pages": {
        "seq": 3,
        "kv_seq": 333,
        "heads": 4,
        "kv_heads": 2,
        "batch": 3,
        "page_size": 32,
    },
    "window": {"seq": 300, "kv_seq": 350, "heads": 1, "window": 100, "mask": True},
    "split window": {
        **{"seq": 2, "kv_seq": 2000, "heads": 2, "kv_heads": 1, "window": 700, "page_size": 256},
        "tiling": {"kv_split": 2},
    },
    "decoding batch": {
        **{"seq": 1, "kv_lens": [5, 0, 900, 1, 129], "heads": 4, "kv_heads": 2, "page_size": 128},
        "tiling": {"kv_split": 4},
    },
    "prefill batch": {"seq_lens": [150, 1, 0, 77], "causal": True, "heads": 2},
    "all at once": {
        **{"seq_lens": "30 1 0 7", "kv_lens": "300 1k 5 7", "window": 64, "page_size": 16},
        **{"heads": 2, **LATENT},
    },
}


def plan(chip="910b", **shape):
    return tiler.plan("flash-attn", chip=chip, **shape)


@pytest.mark.parametrize("number", range(2 * len(SHAPES)))
def test_a_plan_computes_attention_and_keeps_within_its_views(number):
    shape = list(SHAPES.values())[number // 2]
    best = plan(CHIPS[number % len(CHIPS)] if number % 2 else "910b", **shape)
    assert verify(best).fault is None
    assert breaches(view_checks(best.basis.problem.kernel), best.basis.values) == []


def test_verify_sees_a_window_that_is_one_key_off():
    assert verify(plan(**SHAPES["window"]), {"window": 101}).fault


def test_catlass_latent_tile_is_legal_and_has_its_bytes():
    tiling = {"Br": 128, "Bc": 128, "slots": 2, "io_depth": 1}
    best = plan(seq=1, kv_seq="4k", batch=24, heads=128, page_size=128, tiling=tiling, **LATENT)
    assert (best.memory["l1"]["used"], best.warnings) == (464 << 10, [])
    assert (
        plan(seq=1, kv_seq="4k", heads=128, tiling={"Br": 128, "Bc": 512}, **LATENT).warnings == []
    )


def test_a_window_skips_what_it_hides():
    short, long = (plan(seq=1, kv_seq=keys, batch=8, window=1024) for keys in ("1k", "64k"))
    assert long.time_us == pytest.approx(short.time_us, rel=0.02)


def test_a_list_of_equal_lengths_costs_what_the_plain_shape_does():
    plain = plan(seq=1, kv_seq=3000, batch=40, kv_heads=8)
    listed = plan(seq=1, kv_lens=[3000] * 40, kv_heads=8, tiling=plain.tiling)
    assert listed.time_us == pytest.approx(plain.time_us, rel=0.01)
    assert listed.tiling_data == plain.tiling_data


def test_one_long_sequence_is_split_and_a_batch_costs_its_keys():
    shape = {"seq": 1, "heads": 8, "kv_heads": 1}
    skewed = plan(kv_lens=[200_000, *[500] * 63], **shape)
    assert skewed.tiling["kv_split"] > 8
    assert (
        skewed.time_us
        < 0.3 * plan(kv_lens=[200_000, *[500] * 63], tiling={"kv_split": 1}, **shape).time_us
    )
    lengths = [random.Random(number).randint(1, 8000) for number in range(256)]
    even = plan(kv_seq=sum(lengths) // 256, batch=256, **shape)
    assert plan(kv_lens=lengths, **shape).time_us == pytest.approx(even.time_us, rel=0.08)


@pytest.mark.parametrize(
    "text", ["5 300 0\n", "\ufeffLengths\r\n\r\n5\r\n300\r\n0\r\n", "[5, 300, 0]", "5;300;0  # pad"]
)
def test_a_file_of_lengths_is_read_however_it_is_saved(tmp_path, text):
    (tmp_path / "lens").write_bytes(text.encode())
    shape = plan(seq=1, kv_lens=tmp_path / "lens").shape
    assert (shape["kv_lens"], shape["batch"], shape["kv_seq"]) == ("5 300 0", 3, 300)


def test_a_saved_plan_with_lists_checks_and_gives_host_code(cli, tmp_path):
    file = tmp_path / "plan.yaml"
    cli("plan flash-attn --chip 910b --causal --page-size 128 --seq-lens", "300 9 70", "-o", file)
    assert cli("check", file).status == 0
    assert json.loads(cli("plan --json", file).out)["shape"]["seq_lens"] == "300 9 70"
    assert "pageSize" in cli("emit --as host", file).out


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"seq_lens": "1 2", "kv_lens": "3"}, "2 lengths and --kv-lens 1"),
        ({"seq_lens": "1 2", "batch": 3}, "the lengths make it 2"),
        ({"seq_lens": "0 0"}, "add up to between 1"),
        ({"seq_lens": "nowhere.txt"}, "cannot read nowhere.txt"),
        ({"seq_lens": "4 8", "mask": True}, "one mask for all"),
        ({"seq": 8, "page_size": 48}, "give 16, 32, 64 or a multiple of 128"),
        ({"seq": 8, "kv_seq": 4, "window": 2}, "as many keys as queries"),
        ({"seq": 8, "latent": True, "v_dim": 256}, "more than --head-dim"),
        ({"seq": 8, "window": 4, "chip": "a100"}, "only on Ascend"),
    ],
)
def test_options_that_do_not_go_together_are_named(shape, message):
    with pytest.raises(tiler.InputError, match=message):
        plan(**shape)


def test_a_block_must_keep_to_pages():
    with pytest.raises(tiler.NoTilingError, match="keep to pages"):
        plan(seq=1, kv_seq="4k", page_size=128, tiling={"Bc": 192})


@pytest.mark.parametrize(
    ("words", "library"),
    [
        ("flash-attn --seq 2k --chip 950", "catlass's 49_ascend950_flash_attention_infer"),
        ("flash-attn --seq 1 --kv-seq 2k --page-size 128 --chip 910b", "catlass's 23_flash"),
        ("flash-attn --seq 2k --window 64 --chip 910b", None),
        ("softmax --rows 8 --cols 8 --chip 910b", None),
    ],
)
def test_plan_names_a_kernel_and_emit_writes_the_tiling_that_it_can_run(cli, words, library):
    result = json.loads(cli(f"plan --json {words}").out)
    if library is None:
        assert result["public_kernel"] is None
        assert "yours to write" in cli(f"plan {words}").out
        return
    taker = result["public_kernel"]
    assert taker["library"].startswith(library)
    assert taker["time_us"] >= 0.97 * result["time_us"]
    header = cli(f"emit --as {taker['form']} {words}").out.replace("\n//", "")
    assert all(f"{name}={value}" in header for name, value in taker["tiling"].items())


def test_the_950_header_compiles(cli, cpp, tmp_path):
    cli(
        "emit flash-attn --seq 2k --chip 950 --set Br=128 --set Bc=128 --as catlass -o",
        tmp_path / "a.h",
    )
    text = (tmp_path / "a.h").read_text()
    space = text.partition("namespace ")[2].split()[0]
    assert cpp(["a.h"], f'printf("%u", {space}::kM + {space}::kN);', standard=17) == "256"


def call(*inputs):
    tensors = tuple(CapturedTensor(dims, dtype) for dims, dtype in inputs)
    return Captured(tensors, tensors[:1])


@pytest.mark.parametrize(
    ("kind", "captured", "expected"),
    [
        (
            "PagedAttentionMaskNdKernel",
            call(((4, 32, 128), "bf16"), *[((900, 128, 4, 128), "bf16")] * 2, ((4, 9), "int32")),
            {"seq": 1, "kv_seq": 1152, "batch": 4, "heads": 32, "kv_heads": 4, "page_size": 128},
        ),
        (
            "FusedInferAttentionScore",
            call(
                ((4, 16, 1, 512), "bf16"),
                *[((900, 1, 128, 512), "bf16")] * 2,
                ((4, 9), "int32"),
                ((4, 16, 1, 64), "bf16"),
            ),
            {"heads": 16, "page_size": 128, **LATENT},
        ),
        (
            "FusedInferAttentionScore",
            call(*[((90, 8, 192), "fp16")] * 2, ((90, 8, 128), "fp16"), ((3,), "int64")),
            {"seq": 30, "batch": 3, "head_dim": 192, "v_dim": 128},
        ),
    ],
)
def test_a_profile_of_serving_attention_says_what_it_assumes(kind, captured, expected):
    reading = OPERATOR.profiled[kind](captured)
    assert expected.items() <= reading.shapes[0].items()
    assert "lengths are not recorded" in reading.assumed[-1]
    assert not reading.known_work


@pytest.mark.parametrize("cell", ["NaN", "n/a", "#DIV/0!", "about 512"])
def test_a_spoilt_first_length_is_no_header(cli, write, cell):
    file = write(f"kv_len\n{cell}\n80\n", "lens.csv")
    status, _, err = cli("plan flash-attn --chip 910b --seq 1 --kv-lens", file)
    assert (status, f"lens.csv:2: {cell} is no length" in err) == (2, True)
