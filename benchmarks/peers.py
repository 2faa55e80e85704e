"""`plan` beside the vendor's msopmodeling, on the same bf16 matmuls and attention for a 910B1.

    python benchmarks/peers.py [ITS_ENVIRONMENT]

`make bench` installs msopmodeling into an environment of its own.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from timing import TILER, Targets, cpu_seconds, race

import tiler

HERE = Path(__file__).resolve().parent
CHIP, ROUNDS = "910b1", 3
WEIGHTS = {
    "Llama-3-8B": [(6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336)],
    "Llama-3-70B over 8 chips": [(1280, 8192), (8192, 1024), (7168, 8192), (8192, 3584)],
    "Qwen2.5-7B over 2 chips": [(2304, 3584), (3584, 1792), (18944, 3584), (3584, 9472)],
    "DeepSeek-V3": [(1536, 7168), (576, 7168), (4096, 7168), (7168, 2048)],
}
"""N and K of two projections of attention, and then of the two of a feed-forward layer."""
TOKENS = (1, 32, 128, 512, 4096)
LENGTHS = (512, 2048, 8192, 32768)
HEADS, KV_HEADS, HEAD_DIM, SEQUENCES = 32, 8, 128, 16


class Job(NamedTuple):
    """One problem, as each tool is asked for it."""

    op: str
    shape: dict[str, Any]
    request: dict[str, Any]


class Wait(NamedTuple):
    """In seconds."""

    ours: float
    theirs: float


def make_request(name: str, inputs: list[Any], output: Any, **options: object) -> dict[str, Any]:
    return {
        "op_name": name,
        "backend_type": "eng",
        "core_num": 24,
        "input_shapes": inputs,
        "input_precision": ["DT_BF16"] * len(inputs),
        "output_shapes": [output],
        "output_precision": ["DT_BF16"],
        "extra_param": options,
    }


def make_matmul(m: int, n: int, k: int) -> Job:
    request = make_request("MatMulV2", [[m, k], [k, n]], [m, n])
    return Job("matmul", {"m": m, "n": n, "k": k}, request)


def make_attention(batch: int, seq: int, kv_seq: int, causal: bool = False) -> Job:
    shape = {"batch": batch, "seq": seq, "kv_seq": kv_seq, "heads": HEADS, "kv_heads": KV_HEADS}
    q, kv = [batch, seq, HEADS, HEAD_DIM], [batch, kv_seq, KV_HEADS, HEAD_DIM]
    if seq == 1:
        request = make_request("FusedInferAttentionScore", [q, kv, kv], q, input_layout="BSND")
    else:
        options = {"fa_type": "FA", "layout": "BSND", "triu": causal}
        request = make_request("FlashAttentionScore", [q, kv, kv], q, **options)
    return Job("flash-attn", {**shape, "causal": True} if causal else shape, request)


def time_in_process(peer: "subprocess.Popen[str]", job: Job) -> Wait:
    """CPU time. The two take turns, so that noise hits them alike."""
    assert peer.stdin is not None
    assert peer.stdout is not None
    plan, laps = partial(tiler.plan, job.op, chip=CHIP, dtype="bf16", **job.shape), []
    for _ in range(ROUNDS):
        print(json.dumps(job.request), file=peer.stdin, flush=True)
        theirs = float(peer.stdout.readline() or sys.exit("msopmodeling stopped"))
        laps.append(Wait(cpu_seconds(plan), theirs))
        if theirs > 1:  # no noise or first call matters here
            break
    return take_median(laps)


def take_median(waits: Sequence[Wait]) -> Wait:
    return Wait(*map(statistics.median, zip(*waits, strict=True)))


def report(label: str, waits: Sequence[Wait]) -> None:
    ours, theirs = take_median(waits)
    most = Wait(*map(max, zip(*waits, strict=True)))
    print(
        f"{label:<26}{len(waits):3} shapes: "
        f"tiler {ours * 1e3:.0f} ms (at most {most.ours * 1e3:.0f}), "
        f"msopmodeling {theirs * 1e3:.0f} ms (at most {most.theirs * 1e3:.0f}): "
        f"{ours / theirs:.2f}",
        flush=True,
    )


def compare_in_process(environment: Path, scratch: str, targets: Targets) -> None:
    command = [environment / "bin/python", HERE / "peer_timer.py"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=scratch) as peer:
        for first in (make_matmul(64, 64, 64), make_attention(1, 64, 64)):
            time_in_process(peer, first)
        matmuls = []
        for m in TOKENS:
            jobs = [make_matmul(m, n, k) for weights in WEIGHTS.values() for n, k in weights]
            matmuls += (waits := [time_in_process(peer, job) for job in jobs])
            report(f"matmul, M = {m}", waits)
        report("matmul, all", matmuls)
        for label, jobs in {
            "attention, decode": [make_attention(SEQUENCES, 1, n) for n in LENGTHS],
            "attention, prefill": [make_attention(1, n, n) for n in LENGTHS],
            "attention, causal prefill": [make_attention(1, n, n, True) for n in LENGTHS],
        }.items():
            report(label, [time_in_process(peer, job) for job in jobs])
    ours, theirs = take_median(matmuls)
    targets.at_most("a matmul search, over one prediction, median", ours / theirs, 0.25)


def compare_commands(environment: Path, scratch: str, job: Job) -> None:
    file = Path(scratch, "request.json")
    file.write_text(json.dumps([job.request]))
    words = [f"--{name.replace('_', '-')}={value}" for name, value in job.shape.items()]
    theirs = [str(environment / "bin/msopmodeling"), "-i", str(file), "-s", CHIP.upper()]
    ours = [TILER, "plan", job.op, *words, f"--chip={CHIP}", "--dtype=bf16"]
    for command in (ours, theirs):  # `race` takes exit status 1 for a result
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=scratch)
    costs = race({"tiler": ours, "msopmodeling": theirs}, ROUNDS, scratch)
    figures = (f"{name} {c.seconds:.2f} s, {c.megabytes:.0f} MB" for name, c in costs.items())
    ratio = costs["tiler"].seconds / costs["msopmodeling"].seconds
    print(f"whole command, {job.op}: {'; '.join(figures)}: {ratio:.2f}")


def main() -> int:
    environment = Path(sys.argv[1] if sys.argv[1:] else HERE.parent / ".venv-peer").absolute()
    print("msopmodeling times one tiling, and tiler searches. This compares waiting, not answers.")
    targets = Targets()
    with tempfile.TemporaryDirectory() as scratch:
        for job in (make_matmul(4096, 4096, 4096), make_attention(1, 32768, 32768)):
            compare_commands(environment, scratch, job)
        # This comes last, or the commands would inherit its peak memory.
        compare_in_process(environment, scratch, targets)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
