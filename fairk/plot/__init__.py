"""Pictures of results. Each function draws on the axes given, or on new ones, and returns them.

They need the `plot` extra.
"""

import importlib
from typing import TYPE_CHECKING

__all__ = ["balance", "change", "clustering", "evidence", "individual", "levels"]

if TYPE_CHECKING:
    from fairk.plot._balance import balance
    from fairk.plot._change import change
    from fairk.plot._clustering import clustering
    from fairk.plot._evidence import evidence
    from fairk.plot._individual import individual
    from fairk.plot._levels import levels
else:  # on first use, for the reason that `fairk/__init__.py` gives

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'fairk.plot' has no attribute {name!r}")
        return getattr(importlib.import_module(f"fairk.plot._{name}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
