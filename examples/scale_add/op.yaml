# y = alpha * x + residual
chip: 910b
project: .
params:
  T: [fp16, fp32]
  rows: [1, 7, 48, 100, 512]
tensors:
  - {name: x, dtype: T, shape: [rows, 4000]}
  - {name: residual, dtype: T, shape: [rows, 4000]}
  - {name: y, dtype: T}
attrs: {alpha: 0.5}
free:
  BUFFER_NUM: [1, 2]
  tileLength: {min: 512, max: 16384, step: 512}
