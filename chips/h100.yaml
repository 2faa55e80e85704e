format: 1
extends: a100
name: h100
title: NVIDIA H100 SXM

arch: {value: 90, source: HOPPER}
cores: {value: 132, source: GARDEN}
clock_mhz: {value: 1830, source: "MLE the clock behind the tensor peak"}

gpu:
  smem_bytes: {value: 233472, source: HOPPER}
  blocks: {value: 32, source: "assumed: as on the A100"}
  warp_stall: {value: 0.354, source: "fitted: to published times of Triton matmuls"}
  start_cycles: {value: 2570, source: "fitted: to published times of Triton matmuls"}
  first_stage_in_registers: {value: false, source: "assumed: tensor cores read shared memory directly"}
  warp_group: {value: 4, source: "assumed: four warps issue one instruction together"}

memories:
  smem:
    capacity: {value: 232448, source: HOPPER}
    safe: {value: 232448, source: HOPPER}

paths:
  gm_to_smem:
    rate: {value: 128, source: "fitted: to published times of Triton matmuls"}
    head: {value: 10, source: "fitted: to published times of Triton matmuls"}
    latency: {value: 696, source: "fitted: to published times of Triton matmuls"}
    request_cycles: {value: 1.49, source: "fitted: to published times of Triton matmuls"}
  smem_to_registers:
    head: {value: 139, source: "fitted: to published times of Triton matmuls"}
  registers_to_gm:
    rate: {value: 13.1, source: "fitted: to published times of Triton matmuls"}

bandwidth:
  memory_tbps: {value: 3.35, source: MLE}
  l2_tbps: {value: 11, source: "fitted: to published times of Triton matmuls"}
  l2_bytes: {value: 52428800, source: HOPPER}
  l2_usable: {value: 0.795, source: "fitted: to published times of Triton matmuls"}
  queueing: {value: 0.02, source: "fitted: to published times of Triton matmuls"}

cube:
  head: {value: 11, source: "fitted: to published times of Triton matmuls"}
  cycles:
    fp16: {value: 2, source: "MLE 989 TFLOPS"}
    bf16: {value: 2, source: "MLE 989 TFLOPS"}
    fp32: {value: 2, source: "MLE 494.5 TFLOPS, as tf32"}
    int8: {value: 2, source: "MLE 1979 TOPS"}

vector:
  cycles:
    add: {value: 0.5, source: "MLE 128 fp32 lanes"}
    mul: {value: 0.5, source: "MLE 128 fp32 lanes"}
    scalar: {value: 0.5, source: "MLE 128 fp32 lanes"}

overheads:
  launch_us: {value: 6.04, source: "fitted: to published times of Triton matmuls"}

references:
  HOPPER: https://docs.nvidia.com/cuda/hopper-tuning-guide
  GARDEN: https://glennklockwood.com/garden/processors/h100

accuracy:
  matmul: {rows: 1479, median_error: 0.12, p90_error: 0.35}
