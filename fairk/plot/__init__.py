"""Pictures of results. Each function draws on the axes given, or on new ones, and returns them.

They need the `plot` extra.
"""

from fairk.plot._balance import balance
from fairk.plot._clustering import clustering
from fairk.plot._evidence import evidence
from fairk.plot._individual import individual
from fairk.plot._levels import levels

__all__ = ["balance", "clustering", "evidence", "individual", "levels"]
