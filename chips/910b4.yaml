format: 1
extends: 910b2
name: 910b4
title: Ascend 910B4 (Atlas A2)

cores: {value: 20, source: INI}
clock_mhz: {value: 1650, source: "TRACE cycles over time on a 20-core part, where the .ini says 1500"}

bandwidth:
  memory_tbps: {value: 0.63, source: "assumed: most of the vendor's 0.8 for the 32 GB card"}
  l2_tbps: {value: 3.0, source: "assumed: the 910B1's 5.2, scaled by the vendor's 4 / 8"}
  l2_bytes: {value: 100663296, source: INI}

references:
  TRACE: Ascend/msinsight @ 4e16fca1, test/st/level2/rank_0_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv
