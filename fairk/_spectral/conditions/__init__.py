"""The conditions under which the data determines k, measured on clusters that are given.

`sigma` is the measure of spread. `nlsc` proves or refutes that a cluster has no large sub-cluster. `evidence`
is the statistical test of one cluster against two, and `boundaries` applies it to neighbouring clusters and
to the halves of one. `nice` gathers these measures for each cluster of a labelling.
"""
