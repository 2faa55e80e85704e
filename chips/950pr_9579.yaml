format: 1
extends: 950pr_9589
name: 950pr_9579
title: Ascend 950PR_9579

cores: {value: 28, source: INI}

bandwidth:
  l2_tbps: {value: 4.55, source: "assumed: the 32-core part's 5.2, scaled by cores"}

accuracy:
  elementwise: {rows: 25, median_error: 0.07, p90_error: 0.13}
  flash-attn: {rows: 16, median_error: 0.06, p90_error: 0.15}
  matmul: {rows: 8, median_error: 0.04, p90_error: 0.27}
  rms-norm: {rows: 11, median_error: 0.08, p90_error: 0.20}
  softmax: {rows: 6, median_error: 0.07, p90_error: 0.12}
