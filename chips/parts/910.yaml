# The first generation. The vendor calls gen1-910b Ascend910B, which here means the 910B2.

- names: [gen1-910b]
  extends: 910a
  cores: {value: 30, source: INI}
  clock_mhz: {value: 900, source: INI}
  bandwidth.memory_tbps: {value: 1.02, source: "assumed: as on the 910A"}
  bandwidth.l2_tbps: {value: 2.97, source: "INI l2_rate over all cores"}

- names: [910proa]
  extends: 910a
  clock_mhz: {value: 1100, source: INI}
  bandwidth.memory_tbps: {value: 1.02, source: "assumed: as on the 910A"}
  bandwidth.l2_tbps: {value: 3.87, source: "INI l2_rate over all cores"}

- names: [910prob]
  extends: 910a
  cores: {value: 30, source: INI}
  clock_mhz: {value: 1150, source: INI}
  bandwidth.memory_tbps: {value: 1.02, source: "assumed: as on the 910A"}
  bandwidth.l2_tbps: {value: 3.8, source: "INI l2_rate over all cores"}

- names: [910premiuma]
  extends: 910a
  clock_mhz: {value: 1220, source: INI}
  bandwidth.memory_tbps: {value: 1.02, source: "assumed: as on the 910A"}
  bandwidth.l2_tbps: {value: 4.29, source: "INI l2_rate over all cores"}
