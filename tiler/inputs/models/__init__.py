"""Reads a Hugging Face config.json, and lists the kernels of that model's forward pass."""
