"""How many clusters there are, judged by σ: the largest standard deviation of a set along any line.

Each of the three packages imports only from those before it.

- `subsets` searches for sets of small σ: `tight_subset` and `tight_partition`.
- `conditions` measures whether given clusters are distinct and each is one: `sigma`, `check_nlsc`,
  `check_nice`, and the test of one cluster against two.
- `find_k` searches for clusters that pass that test.

They share `linear` (centring and principal axes), `sampler`, `labels` and
`settings`, which holds the constants.
"""
