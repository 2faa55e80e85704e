# Architecture 3510. The other 950 parts extend this file, so a source here either holds for all
# of them or names the part that it was measured on.
format: 1
name: 950pr_9589
title: Ascend 950PR_9589
aliases: ["950", 950pr, "910_95"]

arch: {value: 3510, source: INI}
cores: {value: 32, source: INI}
vectors_per_core: {value: 2, source: INI}
split: {value: true, source: INI}
clock_mhz: {value: 1650, source: INI}
padded_copy: {value: true, source: API}
atomic_dtypes: {value: [fp16, bf16, fp32, int8, int16, int32], source: API}
system_workspace: {value: 16777216, source: HOST}

memories:
  ub:
    capacity: {value: 253952, source: INI}
    safe: {value: 253952, source: "ARCH the capacity already leaves out the reserved 8 KiB"}
    align: {value: 32, source: ARCH}
  l1:
    capacity: {value: 524288, source: INI}
    safe: {value: 524288, source: "ARCH nothing is reserved"}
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
  bias:
    capacity: {value: 4096, source: INI}
    safe: {value: 4096, source: "ARCH nothing is reserved"}
    align: {value: 64, source: ARCH}
  fb:
    capacity: {value: 4096, source: "INI fb0_size"}
    safe: {value: 4096, source: "assumed: nothing is reserved"}
    align: {value: 128, source: "assumed: the unit of a copy into it"}

paths:
  gm_to_l1:
    pipe: {value: mte2, source: APX}
    rate: {value: 110, source: "PROF one core's ceiling on the 950 series"}
    head: {value: 20, source: "assumed: as for GM to UB"}
    latency: {value: 140, source: "KPP the 84 ns that the smallest copy takes"}
    request_bytes: {value: 128, source: COPY}
    request_cycles: {value: 1.5, source: "COPY from the 4.4 TB/s of L2 hits on a 32-core 950PR"}
  gm_to_ub:
    pipe: {value: mte2, source: APX}
    rate: {value: 106, source: "PROF one core's ceiling on the 950 series"}
    head: {value: 20, source: "assumed: half of the 39 cycles measured for a 128 B copy on a 950PR"}
    latency: {value: 215, source: "KPP the 131 ns that the smallest copy takes"}
    request_bytes: {value: 128, source: COPY}
    request_cycles: {value: 1.2, source: "assumed: a full request at the path's rate"}
  ub_to_gm:
    pipe: {value: mte3, source: APX}
    rate: {value: 86, source: "PROF one core's ceiling on the 950 series"}
    head: {value: 20, source: "assumed: as for GM to UB"}
    latency: {value: 275, source: "KPP the 168 ns that the smallest copy takes"}
    request_bytes: {value: 128, source: COPY}
    request_cycles: {value: 1.4, source: "assumed: a full request at about the path's rate"}
    ragged_cycles: {value: 12, source: "fitted: to published RMS norm times with short rows"}
  l1_to_l0a:
    pipe: {value: mte1, source: APX}
    rate: {value: 256, source: APX}
    head: {value: 2, source: KPP}
  l1_to_l0b:
    pipe: {value: mte1, source: APX}
    rate: {value: 256, source: APX}
    head: {value: 2, source: KPP}
  l0c_to_gm:
    pipe: {value: fixpipe, source: APX}
    rate: {value: 86, source: "PROF one core's ceiling on the 950 series"}
    head: {value: 20, source: "assumed: as for GM to UB"}
    latency: {value: 135, source: "KPP the 82 ns that the smallest copy takes"}
    request_bytes: {value: 128, source: COPY}
    request_cycles: {value: 1.4, source: "assumed: a full request at about the path's rate"}
  l0c_to_ub:
    pipe: {value: fixpipe, source: APX}
    rate: {value: 128, source: "APX to one vector core"}
    head: {value: 10, source: "assumed: no published measurement"}
  ub_to_l1:
    pipe: {value: mte3, source: APX}
    rate: {value: 128, source: INI}
    head: {value: 10, source: "assumed: no published measurement"}
  l1_to_bias:
    pipe: {value: mte1, source: APX}
    rate: {value: 32, source: "assumed: one block a cycle"}
    head: {value: 2, source: "assumed: as for L1 to L0"}
  l1_to_fb:
    pipe: {value: fixpipe, source: ARCH}
    rate: {value: 32, source: "assumed: one block a cycle"}
    head: {value: 2, source: "assumed: as for L1 to L0"}

bandwidth:
  memory_tbps: {value: 1.35, source: "fitted: to published times on a 950PR, where a plain copy reaches 1.62"}
  core_memory_rate: {value: 40, source: "assumed: near what one core of the 910B reaches"}
  l2_tbps: {value: 5.2, source: "COPY reads on a 32-core 950PR"}
  l2_bytes: {value: 134217728, source: INI}
  l2_usable: {value: 0.8, source: "assumed: hits end abruptly, somewhat below the capacity"}
  queueing: {value: 0.06, source: "assumed: no figure is published"}
  model_misses: {value: 0.1, source: "assumed: as on the 910B"}
  atomic_cost: {value: 2, source: "assumed: no figure is published; an atomic add reads a line and writes it"}

cube:
  head: {value: 9, source: "MM derived from cube time on a 950PR"}
  cycles:
    fp16: {value: 1, source: APX}
    bf16: {value: 1, source: APX}
    fp32: {value: 8, source: APX}
    int8: {value: 1, source: APX}
    fp8: {value: 1, source: APX}
    mxfp8: {value: 1, source: APX}
    mxfp4: {value: 1, source: APX}

vector:
  dtypes: {value: [fp16, bf16, fp32, fp8, mxfp8, mxfp4, int4, int8, uint8, int16, int32, int64], source: APX}
  cast_only: {value: [], source: APX}
  registers: {value: true, source: ARCH}
  head: {value: 60, source: "PTO tile operations start at 52 to 66 cycles"}
  load_cycles: {value: 2, source: "fitted: to the published vector time of an add at two tile sizes on a 950PR"}
  cycles:
    add: {value: 0.5, source: "APX issued two a cycle"}
    mul: {value: 0.5, source: "APX issued two a cycle"}
    scalar: {value: 0.5, source: "APX issued two a cycle"}
    div: {value: 2, source: "APX 4 cycles on each of two ports"}
    exp: {value: 2, source: "APX 4 cycles on each of two ports"}
    ln: {value: 2, source: "assumed: as exp"}
    sqrt: {value: 2, source: "assumed: as exp"}
    cast: {value: 0.5, source: "APX issued two a cycle"}
    select: {value: 0.5, source: "assumed: as add"}
    gather: {value: 12, source: "assumed: as on the 910B"}
    broadcast: {value: 1, source: "APX one register store a cycle"}
    fold: {value: 0.5, source: "APX an add or a max, issued two a cycle"}
    accumulate: {value: 4, source: "fitted: to published softmax and RMS norm times on a 950PR"}
    reduce: {value: 1, source: APX}

overheads:
  launch_us: {value: 1.2, source: "GRID an empty kernel of one block"}
  block_us: {value: 0.015, source: "GRID slope of an empty kernel's time"}
  cube_launch_us: {value: 0, source: "assumed: the smallest published matmul takes no longer than a vector kernel"}
  mixed_launch_us: {value: 3.2, source: "fitted: to published times of short attention on a 950PR"}
  fused_start_us: {value: 1.6, source: "fitted: to published times of small quantisations and SwiGLUs on a 950PR"}
  groups_start_us: {value: 3.2, source: "fitted: to published times of small grouped matmuls on a 950PR"}
  row_setup_cycles: {value: 0, source: "assumed: tasks overlap where tiles stay on the chip"}
  barrier_us: {value: 1.5, source: "assumed: no published measurement"}
  flag_cycles: {value: 200, source: "assumed: less than on the 910B, as tiles stay on the chip"}
  issue_cycles: {value: 19, source: "assumed: as on the 910B"}
  scalar_cycles: {value: 10, source: "fitted: to the published time of an add by GetValue and SetValue on the 950"}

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
  APX: mirror-cann/asc-devkit @ 82b89a15, docs/zh/api/附录/
  API: mirror-cann/asc-devkit @ 82b89a15, docs/zh/api/SIMD-API/基础API/
  HOST: mirror-cann/asc-devkit @ 82b89a15, impl/utils/tiling/platform/platform_ascendc.cpp
  COPY: mirror-cann/asc-devkit @ 82b89a15, examples/01_simd_cpp_api/05_best_practices/04_memory_access/data_copy/
  MM: mirror-cann/asc-devkit @ 82b89a15, examples/01_simd_cpp_api/05_best_practices/01_matrix_compute/matmul_basic_api_high_performance/
  GRID: mirror-cann/asc-devkit @ 82b89a15, examples/03_simt_api/03_best_practices/01_execution_conf_optimizations/grid_dim_config/
  PROF: Ascend/msopprof @ d6c29dfa, csrc/op_profiling/profiling/device/
  KPP: Ascend/mskpp @ 065b75cc, csrc/prof_data/resource910b.cpp
  PTO: hicann/pto-isa @ dd3cb0fb, include/pto/costmodel/

accuracy:
  add-rms-norm: {rows: 20, median_error: 0.51, p90_error: 0.60,
    covers: {rows: [256, 524288], cols: [128, 16384], out_dtype: [int8, mxfp4, mxfp8], dtype: [bf16, fp16]}}
  dynamic-quant: {rows: 21, median_error: 0.19, p90_error: 0.51,
    covers: {rows: [32, 133221], cols: [251, 16384], out_dtype: [int8, mxfp4, mxfp8], dtype: [bf16, fp16]}}
  grouped-matmul: {rows: 10, median_error: 0.51, p90_error: 0.76,
    covers: {groups: [1, 8], m: [64, 4096], n: [32, 2048], k: [32, 1024], group_rows: [true], dtype: [bf16, fp16, fp32], bias: [true], trans_b: [true]}}
  quantised matmul: {rows: 28, median_error: 0.10, p90_error: 0.53,
    covers: {m: [1, 8192], n: [512, 14336], k: [256, 28672], batch: [1, 8], weight_dtype: [int8, mxfp4, mxfp8], out_dtype: [bf16, fp16], granularity: [channel, mx, tensor], dtype: [bf16, fp16, int8, mxfp4, mxfp8], bias: [true], trans_b: [true]}}
  serving flash-attn: {rows: 12, median_error: 0.23, p90_error: 0.42,
    covers: {seq: [1, 512], kv_seq: [128, 2048], batch: [2, 128], heads: [128, 128], kv_heads: [1, 1], head_dim: [576, 576], v_dim: [512, 512], dtype: [bf16, fp16], causal: [true]}}
  swiglu: {rows: 8, median_error: 0.11, p90_error: 0.21,
    covers: {rows: [512, 52224], cols: [100, 65520], dtype: [bf16, fp16, fp32]}}
  project: {rows: 29, median_error: 0.16, p90_error: 0.30}
