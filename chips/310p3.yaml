# Architecture 2002. The 910A and the 310B extend this file. No instruction costs are published
# for any of the three, so they borrow the 910B's. The 310P3's seven stand-alone vector cores are
# left out: a kernel must opt in to them, and then cannot synchronise its cores.
format: 1
name: 310p3
title: Ascend 310P3 (Atlas 300I, 300V)
aliases: [310p]

arch: {value: 2002, source: INI}
cores: {value: 8, source: INI}
vectors_per_core: {value: 1, source: ARCH}
split: {value: false, source: ARCH}
clock_mhz: {value: 1150, source: "LLM cycles over time, where the .ini says 1060"}
padded_copy: {value: false, source: API}
atomic_dtypes: {value: [fp16, fp32, int16], source: API}
system_workspace: {value: 2097152, source: HOST}

memories:
  ub:
    capacity: {value: 262144, source: INI}
    safe: {value: 253952, source: "CONST less 8 KiB of library scratch"}
    align: {value: 32, source: ARCH}
  l1:
    capacity: {value: 1048576, source: INI}
    safe: {value: 1048576, source: "ARCH nothing is reserved"}
    align: {value: 32, source: ARCH}
  l0a:
    capacity: {value: 65536, source: INI}
    safe: {value: 65536, source: "ARCH nothing is reserved"}
    align: {value: 512, source: ARCH}
  l0b:
    capacity: {value: 65536, source: INI}
    safe: {value: 65536, source: "ARCH nothing is reserved"}
    align: {value: 512, source: ARCH}
  l0c:
    capacity: {value: 262144, source: INI}
    safe: {value: 262144, source: "ARCH nothing is reserved"}
    align: {value: 64, source: ARCH}

paths:
  gm_to_l1:
    pipe: {value: mte2, source: ARCH}
    rate: {value: 114, source: INI}
    head: {value: 13, source: "assumed: as on the 910B"}
    latency: {value: 200, source: "assumed: as on the 910B"}
    request_bytes: {value: 32, source: "assumed: with no ND to NZ instruction, rows move a block at a time"}
    request_cycles: {value: 0.7, source: "assumed: no published measurement"}
  gm_to_ub:
    pipe: {value: mte2, source: ARCH}
    rate: {value: 114, source: INI}
    head: {value: 13, source: "assumed: as on the 910B"}
    latency: {value: 200, source: "assumed: as on the 910B"}
    request_bytes: {value: 512, source: "assumed: as on the 910B"}
    request_cycles: {value: 4, source: "assumed: as on the 910B"}
  ub_to_gm:
    pipe: {value: mte3, source: ARCH}
    rate: {value: 114, source: INI}
    head: {value: 13, source: "assumed: as on the 910B"}
    latency: {value: 200, source: "assumed: as on the 910B"}
    request_bytes: {value: 512, source: "assumed: as on the 910B"}
    request_cycles: {value: 4, source: "assumed: as on the 910B"}
  l1_to_l0a:
    pipe: {value: mte1, source: ARCH}
    rate: {value: 512, source: INI}
    head: {value: 2, source: "assumed: as on the 910B"}
  l1_to_l0b:
    pipe: {value: mte1, source: ARCH}
    rate: {value: 256, source: INI}
    head: {value: 2, source: "assumed: as on the 910B"}
  l0c_to_ub:
    pipe: {value: vector, source: ARCH}
    rate: {value: 512, source: INI}
    head: {value: 10, source: "assumed: no published measurement"}
  ub_to_l1:
    pipe: {value: mte3, source: ARCH}
    rate: {value: 256, source: INI}
    head: {value: 10, source: "assumed: no published measurement"}

bandwidth:
  memory_tbps: {value: 0.135, source: "fitted: to published times of two copies on a 310P3; the datasheet says 0.2048"}
  core_memory_rate: {value: 40, source: "assumed: near what one core of the 910B reaches"}
  l2_tbps: {value: 0.5, source: "fitted: to the published time of one copy on a 310P3"}
  l2_bytes: {value: 16777216, source: INI}
  l2_usable: {value: 0.8, source: "assumed: hits end abruptly, somewhat below the capacity"}
  queueing: {value: 0.06, source: "assumed: no figure is published"}
  model_misses: {value: 0.1, source: "assumed: as on the 910B"}
  atomic_cost: {value: 2, source: "assumed: no figure is published; an atomic add reads a line and writes it"}

cube:
  head: {value: 10, source: "assumed: as on the 910B"}
  cycles:
    fp16: {value: 1, source: "INI one fractal a cycle"}
    int8: {value: 1, source: "INI one fractal a cycle"}

vector:
  dtypes: {value: [fp16, fp32, int8, uint8, int16, int32], source: INI}
  cast_only: {value: [], source: INI}
  registers: {value: false, source: ARCH}
  head: {value: 24, source: "assumed: as on the 910B"}
  cycles:
    add: {value: 2, source: "assumed: as on the 910B"}
    mul: {value: 2, source: "assumed: as on the 910B"}
    scalar: {value: 1, source: "assumed: as on the 910B"}
    div: {value: 4, source: "assumed: as on the 910B"}
    exp: {value: 2, source: "assumed: as on the 910B"}
    ln: {value: 2, source: "assumed: as on the 910B"}
    sqrt: {value: 2, source: "assumed: as on the 910B"}
    cast: {value: 1, source: "assumed: as on the 910B"}
    select: {value: 2, source: "assumed: as on the 910B"}
    gather: {value: 12, source: "assumed: as on the 910B"}
    broadcast: {value: 1, source: "assumed: as on the 910B"}
    fold: {value: 2.5, source: "assumed: as on the 910B"}
    accumulate: {value: 12.5, source: "assumed: as on the 910B"}
    reduce: {value: 7, source: "assumed: as on the 910B"}

overheads:
  launch_us: {value: 2.0, source: "assumed: as on the 910B"}
  block_us: {value: 0.04, source: "assumed: as on the 910B"}
  cube_launch_us: {value: 3.8, source: "assumed: as on the 910B"}
  mixed_launch_us: {value: 0, source: "assumed: cube and vector share a core"}
  fused_start_us: {value: 6, source: "assumed: as on the 910B"}
  groups_start_us: {value: 1.2, source: "assumed: as on the 910B"}
  row_setup_cycles: {value: 0, source: "assumed: tasks overlap where tiles stay on the chip"}
  barrier_us: {value: 1.5, source: "assumed: no published measurement"}
  flag_cycles: {value: 100, source: "assumed: less than on the 910B, as cube and vector share a core"}
  issue_cycles: {value: 19, source: "assumed: as on the 910B"}
  scalar_cycles: {value: 11, source: "assumed: as on the 910B"}

limits:
  repeats: {value: 255, source: API}
  copy_rows: {value: 4095, source: API}
  mmad_side: {value: 4095, source: API}
  block_dim: {value: 65535, source: "assumed: a launch counts its blocks in 16 bits"}
  buffers: {value: 64, source: API}
  queue_buffers: {value: 8, source: "API one event id each"}

references:
  INI: hicann/runtime @ 681ef761, src/platform/platform_config/
  ARCH: mirror-cann/asc-devkit @ 82b89a15, docs/zh/guide/编程指南/高级编程/硬件实现/
  API: mirror-cann/asc-devkit @ 82b89a15, docs/zh/api/SIMD-API/基础API/
  HOST: mirror-cann/asc-devkit @ 82b89a15, impl/utils/tiling/platform/platform_ascendc.cpp
  CONST: mirror-cann/asc-devkit @ 82b89a15, impl/basic_api/utils/kernel_utils_constants.h
  LLM: ychy7001/ascend310p-llm @ f36f9ce5, its profiler output

accuracy:
  elementwise: {rows: 3, median_error: 0.31, p90_error: 0.32,
    covers: {elements: [1310720, 6291456], fn: [copy, mul], dtype: [fp16, fp32]}}
