"""The counting kernels."""
