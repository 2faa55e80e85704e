format: 1
extends: 910b2
name: 910b1
title: Ascend 910B1 (Atlas A2)

clock_mhz: {value: 1850, source: INI}

bandwidth:
  memory_tbps: {value: 1.49, source: "COPY all cores of a 910B1 reading into UB"}
  l2_tbps: {value: 5.1, source: "assumed: the 910B2's, scaled by the vendor's 8 / 7.78"}

accuracy:
  project: {rows: 27, median_error: 0.07, p90_error: 0.24}
