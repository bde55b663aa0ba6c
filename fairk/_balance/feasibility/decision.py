"""Whether k clusters of whole points can meet a rule, wherever their centres are.

Counting decides most refusals, and an even split most of the rest. What is left goes to integer programs,
which are exact but stop after a fixed number of nodes.
"""

from __future__ import annotations

import numpy as np

from fairk._balance import settings
from fairk._balance.bounds.limits import Limits
from fairk._balance.bounds.rule import Reference, Rule
from fairk._balance.feasibility.counts import Verdict, dealt, spread
from fairk._balance.feasibility.integer import best_labels
from fairk._balance.feasibility.patterns import by_pattern


def by_counting(rule: Rule, k: int) -> Verdict:
    """What counting and an even split show of a rule made by `for_whole_points`."""
    if not rule.is_plausible(k):
        return Verdict(None, refuted=True)
    if rule.leaves_out:
        return Verdict.on(rule, np.full(rule.n, k - 1), k)
    if rule.people.masses is not None:
        even = Verdict.on(rule, dealt(rule, k), k)
    else:
        even = Verdict(counts if rule.allows(counts := spread(rule, k)) else None)
    return (
        even if even.counts is not None else Verdict.on(rule, np.full(rule.n, rule.loads.upper.argmax()), k)
    )


def decided(rule: Rule, k: int) -> Verdict:
    """What those and the integer programs show."""
    verdict = by_counting(rule, k)
    if verdict.counts is not None or verdict.refuted:
        return verdict
    if rule.is_by_count and rule.reference is not Reference.ONE and not rule.leaves_out:
        attributes = range(len(rule.groups.attributes))
        if len(attributes) > 1 and any(decided(rule.only(one), k).refuted for one in attributes):
            return Verdict(None, refuted=True)
        verdict = by_pattern(rule, k)
        if verdict.refuted or (verdict.counts is not None and verdict.ranges is None):
            return verdict
    free = np.broadcast_to(np.float32(0), (rule.n, k))
    exact = best_labels(Limits(rule, k), free, None, settings.PACKING_ROUTES)
    return exact if exact.refuted or exact.counts is not None else verdict
