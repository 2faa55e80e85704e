# Architecture 2201. The other 910B parts and the A3 extend this file, so a source here either
# holds for all of them or names the part that it was measured on.
format: 1
name: 910b2
title: Ascend 910B2 (Atlas A2)
aliases: [910b, 910b2c, a2, 910a2]

arch: {value: 2201, source: INI}
cores: {value: 24, source: INI}
vectors_per_core: {value: 2, source: INI}
split: {value: true, source: INI}
clock_mhz: {value: 1800, source: INI}
padded_copy: {value: true, source: API}
atomic_dtypes: {value: [fp16, bf16, fp32, int8, int16, int32], source: API}
system_workspace: {value: 16777216, source: HOST}

memories:
  ub:
    capacity: {value: 196608, source: INI}
    safe: {value: 188160, source: "ARCH less 8 KiB of library scratch and 256 B for messages"}
    align: {value: 32, source: ARCH}
  l1:
    capacity: {value: 524288, source: INI}
    safe: {value: 524032, source: "ARCH less 256 B for cube-vector messages"}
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
    capacity: {value: 131072, source: INI}
    safe: {value: 131072, source: "ARCH nothing is reserved"}
    align: {value: 64, source: ARCH}
  bias:
    capacity: {value: 1024, source: INI}
    safe: {value: 1024, source: "ARCH nothing is reserved"}
    align: {value: 64, source: ARCH}
  fb:
    capacity: {value: 2048, source: "INI fb0_size"}
    safe: {value: 2048, source: "assumed: nothing is reserved"}
    align: {value: 128, source: "assumed: the unit of a copy into it"}

paths:
  gm_to_l1:
    pipe: {value: mte2, source: APX}
    rate: {value: 107, source: "fitted: to published matmul times; with conversion to NZ and all cores busy, where a lone plain copy reaches 170"}
    head: {value: 13, source: "assumed: as for GM to UB"}
    latency: {value: 450, source: "fitted: to published matmul tiling sweeps; a lone copy takes 200 cycles, or 800 with conversion to NZ"}
    request_bytes: {value: 512, source: ARCH}
    request_cycles: {value: 4.5, source: "fitted: to published matmul tiling sweeps on the 910B3"}
    alias_cost: {value: 1.4, source: "fitted: to published times of matmuls with rows of 32 KiB"}
    row_overhead: {value: 74, source: "fitted: to published decode times; the vendor's copies of 128 B and 512 B rows imply 60"}
  gm_to_ub:
    pipe: {value: mte2, source: APX}
    rate: {value: 126, source: "KPP slope of time against size, 910B3"}
    head: {value: 13, source: "COPY 21 cycles a 128 B copy on a 910B1, less its bytes"}
    latency: {value: 540, source: "fitted: to published times of exp at several tile sizes; a lone copy takes 200 cycles"}
    drains: {value: true, source: "assumed: a flag is set in order, once the data has arrived; published MTE2 times include the wait"}
    request_bytes: {value: 512, source: ARCH}
    request_cycles: {value: 4, source: "assumed: a full request at the nominal 128 B a cycle"}
  ub_to_gm:
    pipe: {value: mte3, source: APX}
    rate: {value: 108, source: "PROF one core's ceiling on the 910B series"}
    head: {value: 13, source: "assumed: as for GM to UB"}
    latency: {value: 200, source: "assumed: as for a read"}
    request_bytes: {value: 512, source: ARCH}
    request_cycles: {value: 4, source: "assumed: a full request at the nominal 128 B a cycle"}
    ragged_cycles: {value: 125, source: "fitted: to published softmax and RMS norm times with short rows"}
  l1_to_l0a:
    pipe: {value: mte1, source: APX}
    rate: {value: 256, source: APX}
    head: {value: 2, source: KPP}
  l1_to_l0b:
    pipe: {value: mte1, source: APX}
    rate: {value: 128, source: APX}
    head: {value: 2, source: KPP}
  l0c_to_gm:
    pipe: {value: fixpipe, source: APX}
    rate: {value: 120, source: "KPP large copies on a 910B1"}
    head: {value: 13, source: "assumed: as for GM to UB"}
    latency: {value: 200, source: "assumed: as for a read"}
    request_bytes: {value: 512, source: ARCH}
    request_cycles: {value: 4, source: "assumed: a full request at the nominal 128 B a cycle"}
  l1_to_bias:
    pipe: {value: mte1, source: APX}
    rate: {value: 32, source: "assumed: one block a cycle"}
    head: {value: 2, source: "assumed: as for L1 to L0"}
  l1_to_fb:
    pipe: {value: fixpipe, source: ARCH}
    rate: {value: 32, source: "assumed: one block a cycle"}
    head: {value: 2, source: "assumed: as for L1 to L0"}

bandwidth:
  memory_tbps: {value: 1.45, source: "fitted: to published times on the 910B2; a plain copy on the 910B1 reaches 1.49"}
  core_memory_rate: {value: 50, source: "fitted: to published times on the 910B2"}
  l2_tbps: {value: 4.95, source: "fitted: to published times on the 910B2; plain reads on the 910B1 reach 5.2"}
  l2_bytes: {value: 201326592, source: INI}
  l2_usable: {value: 0.7, source: "fitted: to published times on the 910B; hits end abruptly"}
  queueing: {value: 0.06, source: "fitted: to published times on the 910B2"}
  l2_write_cost: {value: 1.8, source: "fitted: to published times of warm elementwise kernels on the 910B"}
  model_misses: {value: 0.1, source: "fitted: to kernels profiled inside training steps on the 910B"}
  stream_gain: {value: 1.15, source: "fitted: to published W8A8 decode times on the 910B2, whose NZ weights come at 1.63 TB/s"}
  atomic_cost: {value: 2, source: "assumed: no figure is published; an atomic add reads a line and writes it"}

cube:
  head: {value: 10, source: "MM derived from cube time on a 910B1"}
  cycles:
    fp16: {value: 1, source: APX}
    bf16: {value: 1, source: APX}
    fp32: {value: 2, source: APX}
    int8: {value: 1, source: APX}
    int4: {value: 1, source: APX}

vector:
  dtypes: {value: [fp16, bf16, fp32, int4, int8, uint8, int16, int32, int64], source: "APX bf16 by a cast"}
  cast_only: {value: [bf16], source: APX}
  dequant_cycles: {value: 16, source: "fitted: to the published vector time of one grouped W8A8 matmul on the 910B"}
  registers: {value: false, source: ARCH}
  head: {value: 24, source: "PTO measured on a 910B3"}
  cycles:
    add: {value: 2, source: "KPP on a 910B1, operands in one bank group"}
    mul: {value: 2, source: "KPP on a 910B1, operands in one bank group"}
    scalar: {value: 1, source: APX}
    div: {value: 4, source: "KPP measured on a 910B1"}
    exp: {value: 2, source: APX}
    ln: {value: 2, source: APX}
    sqrt: {value: 2, source: APX}
    cast: {value: 1, source: APX}
    select: {value: 2, source: "KPP measured on a 910B1"}
    gather: {value: 12, source: "KPP measured on a 910B1"}
    broadcast: {value: 1, source: APX}
    fold: {value: 2, source: "KPP as for an add"}
    accumulate: {value: 12.5, source: "fitted: to published softmax and RMS norm times on the 910B2"}
    reduce: {value: 7, source: APX}

overheads:
  launch_us: {value: 1.7, source: "fitted: to published times of small vector kernels on the 910B"}
  block_us: {value: 0.05, source: "TRACE the least time of a kernel, by its blocks"}
  cube_launch_us: {value: 3.7, source: "fitted: to published times of small matmuls on the 910B2"}
  mixed_launch_us: {value: 11, source: "fitted: to published times of attention, and of matmuls that could split K, on the 910B2"}
  fused_start_us: {value: 6, source: "fitted: to published times of small quantisations and SwiGLUs on the 910B2, from a cold cache"}
  groups_start_us: {value: 1.2, source: "fitted: to published times of small grouped matmuls on the 910B2"}
  row_setup_cycles: {value: 23, source: "fitted: to published times of short prefills on the 910B2"}
  barrier_us: {value: 1.5, source: "assumed: no published measurement"}
  flag_cycles: {value: 220, source: "assumed: the least in the vendor's models, which use 220 to 1000"}
  issue_cycles: {value: 19, source: "MM 57 scalar cycles for the three steps of a K tile, 910B1"}
  scalar_cycles: {value: 11, source: "fitted: to the published time of an add by GetValue and SetValue on the 910B"}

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
  PROF: Ascend/msopprof @ d6c29dfa, csrc/op_profiling/profiling/device/
  KPP: Ascend/mskpp @ 065b75cc, csrc/prof_data/resource910b.cpp
  PTO: hicann/pto-isa @ dd3cb0fb, include/pto/costmodel/
  TRACE: Ascend/msinsight @ 4e16fca1, test/st/level2/rank_0_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv
  ATT: mirror-cann/graph-autofusion @ 8d0b4fbc, autofuse/att/gen_model_info/api_perf_register/v1/

accuracy:
  add-rms-norm: {rows: 10, median_error: 0.20, p90_error: 0.35,
    covers: {rows: [512, 524288], cols: [128, 16384], out_dtype: [int8], dtype: [bf16, fp16]}}
  dynamic-quant: {rows: 14, median_error: 0.20, p90_error: 0.22,
    covers: {rows: [255, 133221], cols: [251, 16384], out_dtype: [int8], dtype: [bf16, fp16]}}
  elementwise: {rows: 57, median_error: 0.17, p90_error: 0.61,
    covers: {elements: [131072, 268435456], fn: [copy, exp, gelu, maximum, relu, sigmoid], dtype: [bf16, fp16, fp32]}}
  flash-attn: {rows: 500, median_error: 0.20, p90_error: 0.42,
    covers: {seq: [1, 32768], kv_seq: [128, 32768], batch: [1, 128], heads: [1, 128], kv_heads: [1, 64], head_dim: [64, 256], dtype: [bf16, fp16], causal: [true]}}
  grouped-matmul: {rows: 10, median_error: 0.10, p90_error: 0.65,
    covers: {groups: [1, 8], m: [64, 4096], n: [32, 2048], k: [32, 1024], group_rows: [true], dtype: [bf16, fp16, fp32], bias: [true], trans_b: [true]}}
  matmul: {rows: 579, median_error: 0.15, p90_error: 0.60,
    covers: {m: [1, 16384], n: [256, 16384], k: [32, 16384], batch: [1, 1], dtype: [bf16, fp32, int8], trans_b: [true], trans_a: [true]}}
  quantised matmul: {rows: 158, median_error: 0.17, p90_error: 0.45,
    covers: {m: [1, 16384], n: [256, 16384], k: [256, 28672], batch: [1, 8], weight_dtype: [int8], out_dtype: [bf16, fp16], granularity: [channel, tensor, token+channel], dtype: [bf16, fp16, int8], b_nz: [true], bias: [true]}}
  rms-norm: {rows: 11, median_error: 0.29, p90_error: 0.60,
    covers: {rows: [2431, 1000003], cols: [2, 8192], dtype: [bf16, fp16, fp32]}}
  serving flash-attn: {rows: 125, median_error: 0.13, p90_error: 0.46,
    covers: {seq: [1, 8096], kv_seq: [128, 32768], batch: [1, 256], heads: [8, 128], kv_heads: [1, 128], head_dim: [128, 576], page_size: [128, 128], dtype: [bf16, fp16], v_dim: [128, 512], latent: [true], causal: [true]}}
  softmax: {rows: 6, median_error: 0.24, p90_error: 0.66,
    covers: {rows: [1009, 162877], cols: [67, 8192], dtype: [bf16, fp16, fp32]}}
  swiglu: {rows: 8, median_error: 0.32, p90_error: 0.55,
    covers: {rows: [512, 52224], cols: [100, 65520], dtype: [bf16, fp16, fp32]}}
  project: {rows: 43, median_error: 0.22, p90_error: 0.36}
