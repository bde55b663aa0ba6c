"""Moves: from some centres and a set of cuts, cheap centres nearby that meet the cuts.

`medoids` moves centres that lie on candidates, by swaps that pay a rising penalty for each cut that they miss
(`penalties`). `means` moves centres that may lie anywhere, by Lloyd's iteration under the cuts, and calls on
the same swaps to carry a centre far. A move may fail, and says so.
"""

from fairk._proportional.search.moves.means import MeanMover
from fairk._proportional.search.moves.medoids import MedoidMover, RadiusMover
from fairk._proportional.search.moves.penalties import Mode

__all__ = ["MeanMover", "MedoidMover", "Mode", "RadiusMover"]
