"""The swap kernel, set up on a sample of the points and a pool of sites."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fairk._core.objectives.penalties import Penalties
from fairk._core.objectives.swaps import Swaps
from fairk._objectives import settings
from fairk._objectives.sample import Sample
from fairk._types import Array, Floats, Indices


class SwapSearch:
    """The centres `free`, and the `others` that may take their place, both in the form of `Problem`'s `free`.

    It lowers the sample's cost, plus the penalties of any cuts that the centres miss. `penalties_for` gives
    those for the kernel's sites: the fixed centres and then the pool.
    """

    def __init__(
        self,
        sample: Sample,
        free: Array,
        others: Array,
        penalties_for: Callable[[Array], Penalties] | None = None,
    ) -> None:
        problem = self.problem = sample.problem
        self.sample, self.pool = sample, problem.distinct(np.concatenate([free, others]))
        k, sites = problem.pinned + len(free), problem.sites(self.pool)
        penalties = None if penalties_for is None else penalties_for(sites)
        self.swaps = Swaps(sample.strips, sites, k, penalties, problem.run)
        self.swaps.locked[: problem.pinned] = True
        self.movable = problem.pinned + np.arange(len(self.pool))  # the kernel's numbers for the pool
        if (regions := problem.regions) is not None:  # the fixed centres are a region of their own
            of_site = np.append(np.full(problem.pinned, len(regions.lower)), regions.of[self.pool])
            self.swaps.set_regions(of_site, np.append(regions.lower, 0), np.append(regions.upper, k))
        scales, share = sample.scales / problem.length_unit, 1.0
        if problem.groups is not None and sample.group_shares.nnz:
            # Everyone's cost then only breaks ties, but stranding still outweighs all.
            shares, share = sample.group_shares * sample.weights.sum(), settings.TIE_BREAKING
            self.swaps.set_groups(shares, problem.longest / problem.length_unit)
        self.swaps.set_costs(sample.weights * share, scales, problem.objective.squared, 0, sample.cap / share)
        self.swaps.place(np.arange(k))

    @property
    def free(self) -> Array:
        """The current centres."""
        return self.pool[self.swaps.chosen[self.problem.pinned :] - self.problem.pinned]

    def distances(self) -> Floats:
        """From the sample's points to the current centres, as the objective counts them."""
        return self.swaps.distances() * self.sample.scales

    @property
    def site_effort(self) -> float:
        """The effort of trying one site."""
        return self.sample.site_effort + settings.SITE_OVERHEAD * self.problem.pair_effort

    def hold_cuts(self, saving: float) -> None:
        """Raise the penalty rates of any cuts so far that no swap breaks one for such a saving."""
        if self.swaps.penalties is not None:
            self.swaps.penalties.rates[:] = settings.SWAMPING * saving
            self.swaps.place(self.swaps.chosen)

    def descend(self, rounds: float = settings.DESCENT_ROUNDS) -> float:
        """Swap until no swap saves, or for that many rounds of the pool. Returns the effort spent."""
        return self.site_effort * self.swaps.descend(self.movable, int(rounds * len(self.pool)))

    def even_out(self, sites: Indices, rounds: float = settings.DESCENT_ROUNDS) -> None:
        """With groups, descend among these of the kernel's sites on p-norms of their means, as p rises.

        The largest mean falls only if one swap helps every group that is near it, which among groups that
        live apart is rare. A norm rewards help for any of them. The centres are kept only if they cost less.
        """
        if self.problem.groups is None:
            return
        swaps = self.swaps
        chosen, to_beat = swaps.chosen, swaps.cost_to_beat(settings.TIE)
        for squarings in settings.NORM_SQUARINGS:
            swaps.set_norm(squarings)
            swaps.descend(sites, int(rounds * len(sites)))
        swaps.set_norm(0)
        if swaps.cost >= to_beat:
            swaps.place(chosen)
