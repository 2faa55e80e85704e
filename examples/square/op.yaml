# y = x * x. Its host has a mistake on purpose, for `tiler check` to find.
chip: 910b
project: .
params:
  T: [fp16, bf16]
  rows: {min: 1, max: 256}
tensors:
  - {name: x, dtype: T, shape: [rows, 4096]}
  - {name: y, dtype: T, shape: [rows, 4096]}
