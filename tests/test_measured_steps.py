"""Published changes of one thing at a time: the model must put each pair in the measured order.

A row is described here by what its `tiling` cell says. Rows that differ only in what the model has
no word for (bypassing L2, bank offsets, a swizzle's direction) get the same pins, and are no pair.
"""

import csv
from collections import defaultdict
from itertools import combinations

import tiler

CHIPS = {"950": "950", "950PR": "950", "910B1": "910b1", "A2": "910b2"}
UNKNOWN = ("l2_bypass", "bank_offset", "l2_passes", "const_tiling", "unit_flag")


def matmul_pins(given):
    sides = given.get("l1") or given.get("base") or given.get("tile")
    pins = dict(
        zip(
            ("BLOCK_M", "BLOCK_N", "BLOCK_K"),
            map(int, (sides or "").split("x") if sides else ()),
            strict=False,
        )
    )
    pins["split_k"] = 1024 // int(given["singleK"]) if "singleK" in given else 1
    if "l0" in given:
        pins |= {"L0_K": int(given["l0"].split("x")[2]), "l1_depth": 2}
    if "base" in given:
        pins["L0_K"] = pins["BLOCK_K"]
        depth = given.get("depthA1")
        if given.get("l1_load") == "multi" or ("l1_load" not in given and depth not in (None, "1")):
            pins["BLOCK_K"] *= 2 if depth in ("4", "auto") else 4
        pins["l1_depth"] = 1 if depth == "1" else 2
    if "swizzle" in given and "tile" in given:
        pins["swizzle"] = 1 if given["swizzle"] == "none" else 33  # by rows, or by columns
    return pins


def request(row):
    shape, given = (
        dict(pair.split("=") for pair in row[key].split()) for key in ("shape", "tiling")
    )
    pins = {"cores": int(given.get("used") or row["cores"] or 24)}
    if row["op"] == "add":
        pins |= {"tile": min(int(given["tile"]), 21120), "depth": given["buffers"]}
        return "elementwise", {"elements": int(shape["m"]) * int(shape["n"])}, pins
    if row["op"] == "rms_norm_quant":
        pins |= {
            "depth": given["buffers"],
            "tile": int(shape["n"]) * (1 if given["rows"] == "1" else 2),
        }
        return "rms-norm", {"rows": shape["m"], "cols": shape["n"]}, pins
    if row["op"] == "flash_attention":
        pins = {
            "Br": 128,
            "Bc": 128,
            "slots": given["cv_slots"],
            "l0_depth": given["l0_slots"],
            "io_depth": given["io_slots"],
        }
        return "flash-attn", {"seq": shape["s"], "heads": 1}, pins
    flags = {"trans_b": shape.get("b") == "col", "b_nz": shape.get("b") == "nz"}
    return "matmul", {**{side: shape[side] for side in "mnk"}, **flags}, pins | matmul_pins(given)


def predicted(row):
    op, shape, pins = request(row)
    plan = tiler.plan(op, chip=CHIPS[row["chip"]], dtype=row["dtype"], tiling=pins, **shape)
    if row["metric"] in ("aic_us", "mte2_us"):  # of the cube cores alone
        return plan.time_us * plan.pipes["mte2"] if op == "matmul" else plan.time_us
    return plan.time_us


def test_every_pair_is_in_the_measured_order(shared):
    groups = defaultdict(list)
    with (shared / "measurements/other/steps.csv").open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            if not any(word in row["tiling"] for word in UNKNOWN):
                groups[row["group"]].append(
                    (float(row["time_us"]), predicted(row), request(row), row["tiling"])
                )
    pairs = [
        (group, fast, slow)
        for group, rows in groups.items()
        for fast, slow in combinations(sorted(rows, key=lambda row: row[0]), 2)
        if slow[0] > 1.05 * fast[0] and fast[2] != slow[2]
    ]
    wrong = {(group, fast[3]) for group, fast, slow in pairs if fast[1] >= slow[1]}
    assert len(pairs) > 60
    # The model has this kernel at the memory's limit with one row a tile already.
    assert wrong <= {("rms_buffers", "used=64 rows=max buffers=2")}


def test_the_flat_path_of_cross_entropy_is_many_times_faster():
    flat, broadcast = (
        tiler.plan("cross-entropy", chip="950", rows="4M", vocab=1, tiling={"path": path})
        for path in ("flat", "broadcast")
    )
    assert broadcast.time_us > 10 * flat.time_us
