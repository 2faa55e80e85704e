"""Times one tiling of a small Triton matmul, for `tiler tune --measure`.

    tiler tune matmul --m 4k --n 4k --k 4k --chip h100 --set split_k=1 \\
        --measure 'python examples/triton_matmul.py'

It needs an NVIDIA GPU, PyTorch and Triton. The tiling comes in TILER_* variables, and the last line
printed is the time. A wrong product fails the trial. L2 is flushed before each run, unless the
study has `--cache warm`.
"""

import json
import os
import sys
from pathlib import Path

import torch
import triton
import triton.language as tl
import triton.testing

DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
TIMED = {"batch": 1, "split_k": 1, "trans_a": 0, "trans_b": 0, "bias": 0}


@triton.jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: int,
    n: int,
    k: int,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    BAND: tl.constexpr,
) -> None:
    # Blocks go down a band of BAND rows of tiles before they move right, so that B stays in L2.
    in_band = BAND * tl.cdiv(n, BLOCK_N)
    top = tl.program_id(0) // in_band * BAND
    at = tl.program_id(0) % in_band
    height = tl.minimum(tl.cdiv(m, BLOCK_M) - top, BAND)
    rows = ((top + at % height) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    cols = (at // height * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]

    sums = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        inner = start + tl.arange(0, BLOCK_K)
        across, down = inner[None, :], inner[:, None]
        left = tl.load(a + rows * k + across, (rows < m) & (across < k), 0.0)
        right = tl.load(b + down * n + cols, (down < k) & (cols < n), 0.0)
        sums += tl.dot(left, right)
    tl.store(c + rows * n + cols, sums.to(c.dtype.element_ty), (rows < m) & (cols < n))


def given(name: str) -> int:
    return int(os.environ[f"TILER_{name.upper()}"])


def main() -> None:
    dtype = DTYPES.get(os.environ["TILER_DTYPE"])
    if dtype is None or any(given(name) != value for name, value in TIMED.items()):
        sys.exit(f"this kernel is for fp16 or bf16, with {TIMED}")
    m, n, k = map(given, "mnk")
    if max(m * k, k * n, m * n) >= 2**31:
        sys.exit("this kernel's offsets have 32 bits, so a matrix must have under 2**31 elements")
    blocks = {name: given(name) for name in ("BLOCK_M", "BLOCK_N", "BLOCK_K")}
    options = {"BAND": given("swizzle"), "num_stages": given("stages"), "num_warps": given("warps")}
    a, b, c = (torch.randn(s, device="cuda", dtype=dtype) for s in ((m, k), (k, n), (m, n)))

    def run() -> None:
        matmul[(given("block_dim"),)](a, b, c, m, n, k, **blocks, **options)

    run()
    torch.testing.assert_close(c, a @ b, rtol=0.02, atol=0.02 * k**0.5)
    plan = json.loads(Path(os.environ["TILER_PLAN"]).read_text(encoding="utf-8"))
    # do_bench flushes L2 before each run. do_bench_cudagraph runs them back to back.
    warm = plan["cache"] == "warm"
    bench = triton.testing.do_bench_cudagraph if warm else triton.testing.do_bench
    print(f"{bench(run, return_mode='median')} ms")


if __name__ == "__main__":
    main()
