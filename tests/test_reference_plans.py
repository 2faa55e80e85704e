"""Plans against what the vendor ships and what others measured."""

import json

import pytest
import yaml

import tiler


def vendor_matmuls(shared):
    for case in yaml.safe_load((shared / "ascend" / "known-legal.yaml").read_text()):
        tiling = case["tiling"]
        if case["op"] == "matmul" and tiling.get("stepM") == tiling.get("stepN") == 1:
            depths = {tiling[f"depth{x}1"] // tiling[f"stepK{x.lower()}"] for x in "AB"}
            if len(depths) == 1:
                yield case, depths.pop()


def test_the_vendors_matmuls_are_legal_and_have_their_bytes(shared):
    cases = list(vendor_matmuls(shared))
    assert cases
    for case, depth in cases:
        shape, given = case["shape"], case["tiling"]
        tiling = {
            "BLOCK_M": given["baseM"],
            "BLOCK_N": given["baseN"],
            "L0_K": given["baseK"],
            "BLOCK_KA": given["baseK"] * given["stepKa"],
            "BLOCK_KB": given["baseK"] * given["stepKb"],
            "l1_depth": depth,
            "l0_depth": given["dbL0A"],
            "l0c_depth": given["dbL0C"],
        }
        plan = tiler.plan(
            "matmul",
            chip=str(case["chip"]),
            tiling=tiling,
            dtype=case["dtype"],
            **{name.lower(): shape[name] for name in "MNK"},
            trans_a=shape.get("transA", False),
            trans_b=shape.get("transB", False),
        )
        used = {name: plan.memory[name.lower()]["used"] for name in case["bytes"]}
        assert used == case["bytes"], case["id"]


def test_the_shipped_catlass_tiles_are_legal_and_have_their_bytes(shared):
    every = yaml.safe_load((shared / "ascend" / "known-legal.yaml").read_text())
    cases = [case for case in every if "L1TileShape" in case["tiling"]]
    assert cases
    for case in cases:
        given = case["tiling"]
        tiling = dict(zip(("BLOCK_M", "BLOCK_N", "BLOCK_K"), given["L1TileShape"], strict=True))
        tiling.update(L0_K=given["L0TileShape"][2], l1_depth=2, l0_depth=2, l0c_depth=1)
        shape = {"m": 4096, "n": 4096, "k": 4096, "dtype": case["dtype"]}
        plan = tiler.plan("matmul", chip=str(case["chip"]), tiling=tiling, **shape)
        assert {n: plan.memory[n.lower()]["used"] for n in case["bytes"]} == case["bytes"]


def test_one_long_head_is_near_its_measured_time():
    plan = tiler.plan("flash-attn", chip="910b2", seq=32768, heads=1)
    assert plan.time_us == pytest.approx(3650, rel=0.2)


@pytest.mark.slow
def test_matmul_tilings_rank_as_measured(cli, shared):
    card = json.loads(cli("validate --json", shared / "measurements/rank-matmul.csv").out)
    assert (card["groups"], card["unmodelled_rows"]) == (9, 0)
    assert card["regret"] <= 0.05
    assert card["random_regret"] == pytest.approx(0.56, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "step", "median", "p90"), [("vector", 1, 0.12, 0.4), ("matmul", 5, 0.1, 0.32)]
)
def test_times_are_no_further_off_than_the_profiles_say(
    name, step, median, p90, cli, shared, write
):
    """On one row in `step`, and all of the 950PR's. benchmarks/accuracy.py takes every row."""
    head, *rows = (shared / f"measurements/time-{name}.csv").read_text().splitlines()
    rows = [row for at, row in enumerate(rows) if at % step == 0 or "cannbench-950pr" in row]
    card = json.loads(cli("validate --json", write("\n".join([head, *rows]), "sample.csv")).out)
    assert card["median_error"] <= median
    assert card["p90_error"] <= p90
    for source in (each for each in card["sources"] if each["source"] == "cannbench-950pr"):
        stated = tiler.load_chip("950pr_9579").accuracy[source["op"]]
        assert stated["median_error"] >= source["median_error"] - 0.01
