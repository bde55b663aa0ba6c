"""The search for the number of clusters. Every method is a heuristic.

`count` runs one method, applies `min_weight` and `max_k` (`postprocessing`), and builds the `result`.

- `nuclei`, the default, starts from many small clusters and joins those that belong together (`merging`).
- `peeling` is the published algorithm, on the semidefinite relaxation.
- `baselines` are the elbow rule and the gap statistic.

All of them see the data through `cleaning`, which takes outliers and the `ties` of rounded or repeated values
out of each sample. A cluster is an ascending array of rows of X throughout.
"""

from fairk._spectral.find_k.count import count_clusters, find_k
from fairk._spectral.find_k.result import ClusterCount

__all__ = ["ClusterCount", "count_clusters", "find_k"]
