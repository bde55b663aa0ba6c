"""The spectral kernels."""
