"""scikit-learn estimators. They need the `sklearn` extra."""

from fairk.estimators._auto import AutoCluster
from fairk.estimators._centers import BalancedKMeans, FairKMeans, FairKMedoids, GreedyCapture

__all__ = ["AutoCluster", "BalancedKMeans", "FairKMeans", "FairKMedoids", "GreedyCapture"]
