"""The largest blocks that a Triton kernel can have, by the compiler's verdict."""
