"""Serving as many as fit, where not everyone does.

One more cluster, with no bounds, holds those who are left out. It lies so far off that serving one more
person outweighs the travel of the rest. Once it is known who is served, they are assigned as in any call.
"""

from __future__ import annotations

from dataclasses import replace

from fairk._balance import settings
from fairk._balance.assignment.assigner import Assigner
from fairk._balance.bounds.rule import Rule
from fairk._objectives.objective import Objective
from fairk._types import Indices


def with_left_out(assigner: Assigner, longest: float, objective: Objective) -> Assigner:
    """The assigner with that cluster, for finite distances up to `longest`. Any other may then be empty."""
    left_out = min(
        (longest or 1) * max(settings.LEFT_OUT, assigner.k) ** (1 / objective.power), settings.LONGEST
    )
    rule = replace(assigner.rule, leaves_out=True)
    return replace(assigner, rule=rule, k=assigner.k + 1, occupied=False, left_out=left_out)


def for_some(rule: Rule, rows: Indices) -> Rule:
    """The same bounds, in people and in shares, on these points alone."""
    return replace(rule, groups=rule.groups.peopled(rows))
