# Atlas A2. The 910B4-1 is nearer to the 910B3 than to the 910B4: cards in service have 64 GB.

- names: [910b4-1]
  extends: 910b3
  references: {MODEL: "https://pypi.org/project/msopmodeling/1.0.9/"}
  clock_mhz: {value: 1650, source: "MODEL the vendor's cost model, where the .ini says 1500"}
  bandwidth.l2_bytes: {value: 201326592, source: "MODEL the vendor's cost model, where the .ini says 168 MiB"}
  bandwidth.memory_tbps: {value: 1.45, source: "assumed: as on the 910B3, which also has 64 GB"}
  bandwidth.l2_tbps: {value: 4.54, source: "assumed: the 910B3's, scaled by clock"}
