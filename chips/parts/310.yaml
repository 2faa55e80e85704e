# Inference parts. The stand-alone vector cores of the 310P are left out, as on the 310P3.

- names: [310p1]
  extends: 310p3
  cores: {value: 10, source: INI}
  clock_mhz: {value: 1060, source: INI}
  bandwidth.l2_tbps: {value: 0.576, source: "assumed: the 310P3's, scaled by cores and clock"}

- names: [310p5]
  extends: 310p3
  clock_mhz: {value: 800, source: INI}
  bandwidth.l2_tbps: {value: 0.348, source: "assumed: the 310P3's, scaled by cores and clock"}

- names: [310p7]
  extends: 310p3
  clock_mhz: {value: 550, source: INI}
  bandwidth.l2_tbps: {value: 0.239, source: "assumed: the 310P3's, scaled by cores and clock"}

- names: [310b1, 310b2, 310b3]
  extends: 310b
  clock_mhz: {value: 1224, source: INI}
  bandwidth.memory_tbps: {value: 0.021, source: "INI ddr_rate at the clock"}
  bandwidth.l2_tbps: {value: 0.313, source: "INI l2_rate at the clock"}
