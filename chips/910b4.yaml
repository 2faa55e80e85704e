format: 1
extends: 910b2
name: 910b4
title: Ascend 910B4 (Atlas A2)

cores: {value: 20, source: INI}
clock_mhz: {value: 1650, source: "TRACE cycles over time on a 20-core part, where the .ini says 1500"}

bandwidth:
  memory_tbps: {value: 0.63, source: "fitted: to published times on the 910B4; the vendor's figure for the 32 GB card is 0.8"}
  l2_tbps: {value: 4.0, source: "fitted: to published times on the 910B4"}
  l2_bytes: {value: 100663296, source: INI}

accuracy:
  elementwise: {rows: 13, median_error: 0.29, p90_error: 0.59,
    covers: {elements: [4096, 622329856], fn: [add, copy, exp, mul], dtype: [bf16, fp32]}}
  matmul: {rows: 12, median_error: 0.14, p90_error: 0.31,
    covers: {m: [1024, 6144], n: [1024, 151936], k: [1024, 151936], batch: [1, 1], dtype: [bf16], trans_a: [true], trans_b: [true]}}
  rms-norm: {rows: 3, median_error: 0.31, p90_error: 0.40,
    covers: {rows: [4096, 65536], cols: [128, 1024], dtype: [bf16]}}
  project: {rows: 4, median_error: 0.24, p90_error: 0.49}
