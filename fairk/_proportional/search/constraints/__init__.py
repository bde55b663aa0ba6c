"""The constraints that `cluster` takes. Each file holds all that the search knows of one.

To add one, subclass `Constraint` in a new file, list it here, and give `cluster` its keyword.
"""

from fairk._proportional.search.constraint import Constraint
from fairk._proportional.search.constraints.core import CORE
from fairk._proportional.search.constraints.individual import INDIVIDUAL
from fairk._proportional.search.constraints.jr import JR
from fairk._proportional.search.constraints.shortfall import SHORTFALL

CONSTRAINTS: tuple[Constraint, ...] = (SHORTFALL, JR, CORE, INDIVIDUAL)  # in the order of reports

__all__ = ["CONSTRAINTS", "CORE", "INDIVIDUAL", "JR", "SHORTFALL"]
