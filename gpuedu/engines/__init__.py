"""The three places where a plan can run: `cpu`, `sim` and `cuda`. Only this package touches CuPy or numba.cuda."""
