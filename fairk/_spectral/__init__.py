"""How many clusters there are, judged by σ: the largest standard deviation of a set along any line.

Each of the three packages imports only from those before it.

- `subsets` searches for sets of small σ: `tight_subset` and `tight_partition`.
- `conditions` measures whether given clusters are distinct and each is one: `sigma`, `check_nlsc`,
  `check_nice`, and the test of one cluster against two.
- `find_k` searches for clusters that pass that test. Import the function of that name from there.

They share `linear` (centring and principal axes), `sampler`, `labels` and
`settings`, which holds the constants.
"""

from fairk._spectral.conditions.boundaries import Boundary
from fairk._spectral.conditions.nice import Niceness, check_nice
from fairk._spectral.conditions.nlsc import NLSC, check_nlsc
from fairk._spectral.conditions.sigma import sigma
from fairk._spectral.find_k import ClusterCount, ClusterTree, count_clusters
from fairk._spectral.subsets.tight_partition import TightPartition, tight_partition
from fairk._spectral.subsets.tight_subset import TightSubset, tight_subset

__all__ = [
    "NLSC",
    "Boundary",
    "ClusterCount",
    "ClusterTree",
    "Niceness",
    "TightPartition",
    "TightSubset",
    "check_nice",
    "check_nlsc",
    "count_clusters",
    "sigma",
    "tight_partition",
    "tight_subset",
]
