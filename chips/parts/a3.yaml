# Atlas A3. Each part is one die, which is one device.

- names: ["910_9381", "910_9382"]
  extends: a3
  clock_mhz: {value: 1800, source: INI}
  bandwidth.l2_tbps: {value: 4.95, source: "assumed: as on the 910B2, which has the same clock"}

- names: ["910_9372"]
  extends: "910_9382"
  cores: {value: 20, source: INI}

- names: ["910_9362"]
  extends: "910_9372"
  clock_mhz: {value: 1500, source: INI}
  bandwidth.l2_bytes: {value: 176160768, source: INI}
  bandwidth.l2_tbps: {value: 4.13, source: "assumed: the 910B3's, scaled by clock"}

- names: ["910_9363"]
  extends: "910_9362"
  bandwidth.memory_tbps: {value: 0.63, source: "assumed: as on the 910B4, which also has 32 GB"}
