chip: 910b3
triton: {file: kernels.py, kernel: gate}
args: {x: "*T", y: "*T", out: "*T", rows: i32, stride: 1}
params: {T: [bf16, fp32], WIDTH: 28672, BLOCK: 8192}
free: {BLOCK: {min: 1024, max: 32768, step: 1024}}
maximize: BLOCK
