"""The balance kernels."""
