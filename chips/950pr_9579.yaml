format: 1
extends: 950pr_9589
name: 950pr_9579
title: Ascend 950PR_9579

cores: {value: 28, source: INI}

bandwidth:
  l2_tbps: {value: 4.55, source: "assumed: the 32-core part's 5.2, scaled by cores"}

accuracy:
  elementwise: {rows: 25, median_error: 0.15, p90_error: 0.21,
    covers: {elements: [1000003, 67108864], fn: [gelu, maximum, sigmoid], dtype: [bf16, fp16, fp32]}}
  flash-attn: {rows: 16, median_error: 0.05, p90_error: 0.43,
    covers: {seq: [1, 1024], kv_seq: [128, 2048], batch: [2, 128], heads: [12, 128], kv_heads: [8, 32], head_dim: [64, 256], dtype: [bf16, fp16], causal: [true]}}
  matmul: {rows: 8, median_error: 0.03, p90_error: 0.23,
    covers: {m: [1, 1024], n: [512, 14336], k: [256, 7168], batch: [1, 1], dtype: [int8]}}
  rms-norm: {rows: 11, median_error: 0.13, p90_error: 0.18,
    covers: {rows: [2431, 1000003], cols: [2, 8192], dtype: [bf16, fp16, fp32]}}
  softmax: {rows: 6, median_error: 0.13, p90_error: 0.21,
    covers: {rows: [1009, 162877], cols: [67, 8192], dtype: [bf16, fp16, fp32]}}
