"""The objectives kernels."""
