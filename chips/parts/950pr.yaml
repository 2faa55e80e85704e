# Parts of the 950PR. Those of one entry differ in nothing that tiler models.

- names: [950pr_9599]
  extends: 950pr_9589
  cores: {value: 36, source: INI}
  clock_mhz: {value: 1800, source: INI}
  bandwidth.l2_tbps: {value: 6.38, source: "assumed: the 950PR_9589's, scaled by cores and clock"}

- names: [950pr_958b]
  extends: 950pr_9589
  bandwidth.l2_bytes: {value: 117440512, source: INI}
  bandwidth.memory_tbps: {value: 1.18, source: "assumed: the 950PR_9589's, scaled by ddr_rate, 27 / 31"}

- names: [950pr_957b, 950pr_957bx, 950pr_957c]
  extends: 950pr_9579
  bandwidth.l2_bytes: {value: 117440512, source: INI}
  bandwidth.memory_tbps: {value: 1.18, source: "assumed: the 950PR_9589's, scaled by ddr_rate, 27 / 31"}

- names: [950pr_957d]
  extends: 950pr_9579
  bandwidth.l2_bytes: {value: 100663296, source: INI}
  bandwidth.memory_tbps: {value: 1.0, source: "assumed: the 950PR_9589's, scaled by ddr_rate, 23 / 31"}

- names: [950pr_950z]
  extends: 950pr_9589
  cores: {value: 4, source: INI}
  bandwidth.l2_bytes: {value: 16777216, source: INI}
  bandwidth.memory_tbps: {value: 0.174, source: "assumed: the 950PR_9589's, scaled by ddr_rate, 4 / 31"}
  bandwidth.l2_tbps: {value: 0.65, source: "assumed: the 950PR_9589's, scaled by cores and clock"}
