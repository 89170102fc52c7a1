"""The algorithms. Each has a plan, which runs on the host and launches stages through a `Job`.

A stage is a CUDA kernel with a plain loop beside it that says what the kernel computes. Start reading at
`reducing/plan.py` and `reducing/kernels.py`, the shortest pair.
"""
