format: 1
extends: 910b2
name: a3
title: Ascend 910_9392 (Atlas A3), one die
aliases: ["910_9392", "910_9391", "910_93", 910c, 910a3]

clock_mhz: {value: 1850, source: INI}

bandwidth:
  memory_tbps: {value: 1.49, source: "COPY which gives one result for A2 and A3"}
  l2_tbps: {value: 5.1, source: "assumed: the 910B2's, scaled by the vendor's 8 / 7.78"}

accuracy:
  matmul: {rows: 4, median_error: 0.10, p90_error: 0.16,
    covers: {m: [1536, 7680], n: [1536, 7680], k: [1536, 7680], batch: [1, 1], out_dtype: [fp32], dtype: [fp16], trans_b: [true]}}
