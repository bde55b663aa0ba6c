"""The audits kernels."""
