"""The geometry kernels."""
