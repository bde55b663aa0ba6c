"""scikit-learn estimators. They need the `sklearn` extra."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["AutoCluster", "BalancedKMeans", "FairKMeans", "FairKMedoids", "GreedyCapture"]

if TYPE_CHECKING:
    from fairk.estimators._auto import AutoCluster
    from fairk.estimators._centers import BalancedKMeans, FairKMeans, FairKMedoids, GreedyCapture
else:  # on first use, for the reason that `fairk/__init__.py` gives

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'fairk.estimators' has no attribute {name!r}")
        home = "_auto" if name == "AutoCluster" else "_centers"
        return getattr(importlib.import_module(f"fairk.estimators.{home}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
