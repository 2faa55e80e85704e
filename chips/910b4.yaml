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
  elementwise: {rows: 13, median_error: 0.10, p90_error: 0.35}
  matmul: {rows: 12, median_error: 0.13, p90_error: 0.23}
  rms-norm: {rows: 3, median_error: 0.22, p90_error: 0.30}
  project: {rows: 4, median_error: 0.14, p90_error: 0.49}
