"""The list of constraints."""

from fairk._proportional.search.constraint import Constraint
from fairk._proportional.search.constraints.core import CORE
from fairk._proportional.search.constraints.individual import INDIVIDUAL
from fairk._proportional.search.constraints.jr import JR
from fairk._proportional.search.constraints.shortfall import SHORTFALL

CONSTRAINTS: tuple[Constraint, ...] = (SHORTFALL, JR, CORE, INDIVIDUAL)  # in the order of reports
