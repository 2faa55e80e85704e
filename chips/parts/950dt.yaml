# Parts of the 950DT. Those of one entry differ in nothing that tiler models.

- names: [950dt_9581, 950dt_9581x, 950dt_9582x]
  extends: 950dt_9582

- names: [950dt_9583, 950dt_9584]
  extends: 950dt_9582
  bandwidth.l2_bytes: {value: 117440512, source: INI}
  bandwidth.memory_tbps: {value: 3.15, source: "assumed: the 950DT_9582's, scaled by ddr_rate, 70 / 80"}

- names: [950dt_9585, 950dt_9586]
  extends: 950dt_9582
  bandwidth.memory_tbps: {value: 2.75, source: "assumed: the 950DT_9582's, scaled by ddr_rate, 61 / 80"}

- names: [950dt_9587, 950dt_9588]
  extends: 950dt_9583
  bandwidth.memory_tbps: {value: 2.43, source: "assumed: the 950DT_9582's, scaled by ddr_rate, 54 / 80"}

- names: [950dt_9571, 950dt_9572]
  extends: 950dt_9582
  cores: {value: 28, source: INI}
  bandwidth.l2_tbps: {value: 4.55, source: "assumed: the 950PR_9589's, scaled by cores and clock"}

- names: [950dt_9573, 950dt_9574]
  extends: 950dt_9571
  bandwidth.l2_bytes: {value: 117440512, source: INI}
  bandwidth.memory_tbps: {value: 3.15, source: "assumed: the 950DT_9582's, scaled by ddr_rate, 70 / 80"}

- names: [950dt_9575, 950dt_9576]
  extends: 950dt_9571
  bandwidth.memory_tbps: {value: 2.75, source: "assumed: the 950DT_9582's, scaled by ddr_rate, 61 / 80"}

- names: [950dt_9577, 950dt_9578]
  extends: 950dt_9573
  bandwidth.memory_tbps: {value: 2.43, source: "assumed: the 950DT_9582's, scaled by ddr_rate, 54 / 80"}

- names: [950dt_9591, 950dt_9592, 950dt_95a1, 950dt_95a2]
  extends: 950dt_9582
  cores: {value: 36, source: INI}
  clock_mhz: {value: 1800, source: INI}
  bandwidth.l2_tbps: {value: 6.38, source: "assumed: the 950PR_9589's, scaled by cores and clock"}

- names: [950dt_9595, 950dt_9596]
  extends: 950dt_9591
  bandwidth.memory_tbps: {value: 2.75, source: "assumed: the 950DT_9582's, scaled by ddr_rate, 61 / 80"}

- names: [950dt_950x]
  extends: 950dt_9582
  cores: {value: 8, source: INI}
  bandwidth.l2_bytes: {value: 33554432, source: INI}
  bandwidth.memory_tbps: {value: 0.855, source: "assumed: the 950DT_9582's, scaled by ddr_rate, 19 / 80"}
  bandwidth.l2_tbps: {value: 1.3, source: "assumed: the 950PR_9589's, scaled by cores and clock"}

- names: [950dt_950y]
  extends: 950dt_950x
  bandwidth.memory_tbps: {value: 0.63, source: "assumed: the 950DT_9582's, scaled by ddr_rate, 14 / 80"}
