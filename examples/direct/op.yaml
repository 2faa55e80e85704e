chip: 910b
launch:
  file: relu.asc
  kernel: relu<T, 8192>
  block_dim: ceil_div(n, per_core)
  args: [x, y, {total: n, perCore: per_core}]
params: {T: fp16, n: {min: 1, max: 1000000, step: 9973}}
let:
  per_core: align_up(ceil_div(n, vector_cores), 256)
tensors:
  - {name: x, dtype: T, shape: [n], role: input}
  - {name: y, dtype: T, shape: [n], role: output}
