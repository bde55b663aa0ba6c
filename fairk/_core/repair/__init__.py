"""The repair kernels."""
