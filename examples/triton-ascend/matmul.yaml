chip: 910b3
triton: {file: kernels.py, kernel: matmul}
args: {a: "*fp16", b: "*fp16", c: "*fp16", n: i32, k: i32}
params: {BLOCK_M: 128, BLOCK_N: 256, BLOCK_K: 128}
