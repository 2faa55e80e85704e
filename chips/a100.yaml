# The H100 extends this file. A "core" is an SM, the "cube" its tensor cores and the "vector" unit
# its CUDA cores. The memories are what one block may take.
format: 1
name: a100
title: NVIDIA A100 SXM

arch: {value: 80, source: GUIDE}
cores: {value: 108, source: NOTES}
vectors_per_core: {value: 1, source: GUIDE}
split: {value: false, source: GUIDE}
clock_mhz: {value: 1410, source: "MLE the clock behind the tensor peak"}
padded_copy: {value: true, source: "assumed: any load can be masked"}
atomic_dtypes: {value: [fp16, bf16, fp32, int32], source: GUIDE}
system_workspace: {value: 0, source: "assumed: none is needed"}

gpu:
  smem_bytes: {value: 167936, source: GUIDE}
  block_smem_bytes: {value: 1024, source: GUIDE}
  registers: {value: 65536, source: GUIDE}
  thread_registers: {value: 255, source: GUIDE}
  base_registers: {value: 48, source: "assumed: the compiler decides"}
  warps: {value: 64, source: GUIDE}
  blocks: {value: 32, source: GUIDE}
  schedulers: {value: 4, source: "assumed: an SM has four partitions"}
  warp_stall: {value: 0.275, source: "fitted: to published times of Triton matmuls"}
  start_cycles: {value: 3570, source: "fitted: to published times of Triton matmuls"}
  first_stage_in_registers: {value: true, source: "assumed: measured Triton configurations would not fit otherwise"}
  warp_group: {value: 1, source: "assumed: each warp loads its own fragments"}

memories:
  smem:
    capacity: {value: 166912, source: GUIDE}
    safe: {value: 166912, source: GUIDE}
    align: {value: 128, source: "assumed: one row of banks"}
  registers:
    capacity: {value: 262144, source: GUIDE}
    safe: {value: 262144, source: GUIDE}
    align: {value: 128, source: "assumed: one register of a warp"}

paths:
  gm_to_smem:
    pipe: {value: load, source: "assumed: copies are asynchronous"}
    rate: {value: 98, source: "fitted: to published times of Triton matmuls"}
    head: {value: 63, source: "fitted: to published times of Triton matmuls"}
    latency: {value: 255, source: "fitted: to published times of Triton matmuls"}
    request_bytes: {value: 128, source: "assumed: a cache line, of four 32 B sectors"}
    request_cycles: {value: 1.46, source: "fitted: to published times of Triton matmuls"}
    access_bytes: {value: 16, source: "assumed: the widest load of one thread"}
  smem_to_registers:
    pipe: {value: shared, source: "assumed: it overlaps the tensor cores"}
    rate: {value: 128, source: "assumed: 32 banks of 4 B"}
    head: {value: 146, source: "fitted: to published times of Triton matmuls"}
  registers_to_gm:
    pipe: {value: store, source: "assumed: stores do not hold up loads"}
    rate: {value: 64, source: "fitted: to published times of Triton matmuls"}
    latency: {value: 600, source: "assumed: about that of a load from memory"}
    request_bytes: {value: 128, source: "assumed: a cache line, of four 32 B sectors"}
    access_bytes: {value: 16, source: "assumed: the widest store of one thread"}

bandwidth:
  memory_tbps: {value: 2.03, source: "fitted: to published times of Triton matmuls"}
  core_memory_rate: {value: 64, source: "assumed: an SM's port, so no further limit"}
  l2_tbps: {value: 6.79, source: "fitted: to published times of Triton matmuls"}
  l2_bytes: {value: 41943040, source: GUIDE}
  l2_usable: {value: 0.729, source: "fitted: to published times of Triton matmuls"}
  queueing: {value: 0.595, source: "fitted: to published times of Triton matmuls"}
  atomic_cost: {value: 2, source: "assumed: an atomic add reads a line and writes it"}

cube:
  head: {value: 82, source: "fitted: to published times of Triton matmuls"}
  cycles:
    fp16: {value: 4, source: "MLE 312 TFLOPS"}
    bf16: {value: 4, source: "MLE 312 TFLOPS"}
    fp32: {value: 4, source: "MLE 156 TFLOPS, as tf32"}
    int8: {value: 4, source: "MLE 624 TOPS"}

vector:
  dtypes: {value: [fp16, bf16, fp32, int8, int32], source: GUIDE}
  registers: {value: true, source: GUIDE}
  head: {value: 20, source: "assumed: a few dependent instructions"}
  cycles:
    add: {value: 1, source: "MLE 64 fp32 lanes"}
    mul: {value: 1, source: "MLE 64 fp32 lanes"}
    scalar: {value: 1, source: "MLE 64 fp32 lanes"}
    div: {value: 4, source: "assumed: 16 special-function lanes"}
    exp: {value: 4, source: "assumed: 16 special-function lanes"}
    ln: {value: 4, source: "assumed: 16 special-function lanes"}
    sqrt: {value: 4, source: "assumed: 16 special-function lanes"}
    cast: {value: 1, source: "assumed: as an add"}
    select: {value: 1, source: "assumed: as an add"}
    gather: {value: 2, source: "assumed: through shared memory"}
    broadcast: {value: 1, source: "assumed: as an add"}
    fold: {value: 1, source: "assumed: as an add"}
    accumulate: {value: 1, source: "assumed: as an add"}
    reduce: {value: 4, source: "assumed: shuffles within a warp"}

overheads:
  launch_us: {value: 7.64, source: "fitted: to published times of Triton matmuls"}
  block_us: {value: 0, source: "assumed: blocks start as others end"}
  barrier_us: {value: 0, source: "assumed: these kernels have one phase"}
  flag_cycles: {value: 0, source: "assumed: an SM is one core"}
  issue_cycles: {value: 0, source: "assumed: counted in each step's head"}

limits:
  repeats: {value: 1073741824, source: "assumed: no limit"}
  copy_rows: {value: 1073741824, source: "assumed: no limit"}
  mmad_side: {value: 1073741824, source: "assumed: no limit"}
  block_dim: {value: 1073741824, source: "assumed: half of what a grid's first dimension holds"}
  buffers: {value: 1073741824, source: "assumed: no limit"}
  queue_buffers: {value: 1073741824, source: "assumed: no limit"}

references:
  GUIDE: https://docs.nvidia.com/cuda/ampere-tuning-guide
  MLE: stas00/ml-engineering @ 744d01e1, compute/accelerator/README.md
  NOTES: https://notes.haroldbenoit.com/ML/Engineering/GPUs/Hardware

accuracy:
  matmul: {rows: 1682, median_error: 0.08, p90_error: 0.29}
