format: 1
extends: 310p3
name: 310b
title: Ascend 310B4
aliases: [310b4]

arch: {value: 3002, source: INI}
cores: {value: 1, source: INI}
clock_mhz: {value: 500, source: INI}
padded_copy: {value: true, source: API}
atomic_dtypes: {value: [fp16, fp32, int16, int32], source: API}
system_workspace: {value: 16777216, source: "CONST RESERVED_WORKSPACE, where the host library says 2 MiB"}

memories:
  ub:
    capacity: {value: 253952, source: INI}
    safe: {value: 253952, source: "CONST the capacity already leaves out the reserved 8 KiB"}
  l0c:
    capacity: {value: 131072, source: INI}
    safe: {value: 131072, source: "ARCH nothing is reserved"}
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
    rate: {value: 256, source: INI}
    request_bytes: {value: 512, source: "assumed: as on the 910B"}
    request_cycles: {value: 5, source: "assumed: as on the 910B"}
  gm_to_ub:
    rate: {value: 256, source: INI}
  ub_to_gm:
    rate: {value: 128, source: INI}
  l0c_to_gm:
    pipe: {value: fixpipe, source: ARCH}
    rate: {value: 128, source: "assumed: the .ini's rate for writes to L2"}
    head: {value: 13, source: "assumed: as on the 910B"}
    latency: {value: 200, source: "assumed: as on the 910B"}
    request_bytes: {value: 512, source: "assumed: as on the 910B"}
    request_cycles: {value: 4, source: "assumed: as on the 910B"}
  l0c_to_ub:
    pipe: {value: fixpipe, source: ARCH}
    rate: {value: 128, source: INI}
  ub_to_l1:
    rate: {value: 128, source: INI}
  l1_to_bias:
    pipe: {value: mte1, source: ARCH}
    rate: {value: 32, source: "assumed: one block a cycle"}
    head: {value: 2, source: "assumed: as on the 910B"}
  l1_to_fb:
    pipe: {value: fixpipe, source: ARCH}
    rate: {value: 32, source: "assumed: one block a cycle"}
    head: {value: 2, source: "assumed: as for L1 to L0"}

bandwidth:
  memory_tbps: {value: 0.02, source: "assumed: set by the board, so the 310B1's figure and not this .ini's 0.004"}
  l2_tbps: {value: 0.128, source: "INI l2_rate at the clock"}
  l2_bytes: {value: 4194304, source: INI}

cube:
  cycles:
    fp32: {value: 2, source: "assumed: the .ini lists the instruction but no rate, so as on the 910B"}

vector:
  dtypes: {value: [fp16, fp32, int8, uint8, int16, int32, int64], source: INI}
