format: 1
extends: 310p3
name: 910a
title: Ascend 910A (first generation)
aliases: ["910"]

arch: {value: 1001, source: INI}
cores: {value: 32, source: INI}
clock_mhz: {value: 1000, source: INI}
atomic_dtypes: {value: [fp32], source: API}

paths:
  gm_to_l1:
    rate: {value: 110, source: INI}
  gm_to_ub:
    rate: {value: 110, source: INI}
  ub_to_gm:
    rate: {value: 64, source: INI}
  l0c_to_ub:
    rate: {value: 256, source: INI}
  ub_to_l1:
    rate: {value: 128, source: INI}

bandwidth:
  memory_tbps: {value: 1.02, source: "INI ddr_rate over all cores"}
  l2_tbps: {value: 3.5, source: "INI l2_rate over all cores"}
  l2_bytes: {value: 33554432, source: INI}

vector:
  dtypes: {value: [fp16, fp32, int8, uint8, int32], source: INI}

limits:
  queue_buffers: {value: 4, source: "API one event id each"}
