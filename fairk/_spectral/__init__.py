"""How many clusters: σ, tight subsets, the conditions for a nice clustering, and `find_k`.

The default `find_k` reads from `_nuclei` down: `_sampler` draws and projects, with the `_ties` undone;
`_merging` grows nuclei and decides which belong together; `_evidence` is the test for one cluster or two; and
`_tidying` mends what is found. `_peeling` is the method built on the relaxation in `_sdp`.
"""

from fairk._spectral.boundaries import Boundary
from fairk._spectral.count import ClusterCount
from fairk._spectral.find_k_call import count_clusters, find_k
from fairk._spectral.nice import Niceness, check_nice
from fairk._spectral.nlsc import NLSC, check_nlsc
from fairk._spectral.partition import TightPartition, tight_partition
from fairk._spectral.sigma_call import sigma
from fairk._spectral.tight import TightSubset, tight_subset

__all__ = [
    "NLSC",
    "Boundary",
    "ClusterCount",
    "Niceness",
    "TightPartition",
    "TightSubset",
    "check_nice",
    "check_nlsc",
    "count_clusters",
    "find_k",
    "sigma",
    "tight_partition",
    "tight_subset",
]
