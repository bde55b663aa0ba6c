"""What calls return, and how it prints.

`frozen` has the base of every result, and `wording` the forms of figures. `service` works out who is served
and from how far, for reports and tables. `clustering` is the result that the subjects share.
"""

from fairk._results.clustering import Clustering, ConstraintError, Cost, clustering_of, cost_of
from fairk._results.frozen import FrozenDict, Result
from fairk._results.service import Service, service_lines
from fairk._results.wording import counted, number, percent, risk_note

__all__ = [
    "Clustering",
    "ConstraintError",
    "Cost",
    "FrozenDict",
    "Result",
    "Service",
    "clustering_of",
    "cost_of",
    "counted",
    "number",
    "percent",
    "risk_note",
    "service_lines",
]
