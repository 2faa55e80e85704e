format: 1
extends: 910b2
name: a3
title: Ascend 910_9392 (Atlas A3), one die
aliases: ["910_9392", "910_9391", "910_93", 910c, 910a3]

clock_mhz: {value: 1850, source: INI}

bandwidth:
  memory_tbps: {value: 1.49, source: "COPY which gives one result for A2 and A3"}
  l2_tbps: {value: 5.1, source: "assumed: the 910B2's, scaled by the vendor's 8 / 7.78"}
