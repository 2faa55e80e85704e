format: 1
extends: 910b2
name: 910b3
title: Ascend 910B3 (Atlas A2)

cores: {value: 20, source: INI}

accuracy:
  flash-attn: {rows: 20, median_error: 0.25, p90_error: 0.60,
    covers: {seq: [16, 8176], kv_seq: [32, 8208], batch: [1, 16], heads: [1, 160], kv_heads: [1, 8], head_dim: [64, 256], dtype: [bf16, fp16]}}
  serving flash-attn: {rows: 19, median_error: 0.15, p90_error: 0.40,
    covers: {seq: [113, 8192], kv_seq: [512, 14336], batch: [1, 4], heads: [4, 128], kv_heads: [1, 128], head_dim: [128, 256], v_dim: [128, 256], dtype: [bf16, fp16], window: [256, 1024], causal: [true]}}
