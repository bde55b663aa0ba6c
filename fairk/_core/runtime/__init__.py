"""The runtime kernels."""
