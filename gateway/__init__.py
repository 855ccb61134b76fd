"""The process: it wires blocks to the kernel, and serves the channels."""
