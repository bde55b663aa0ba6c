"""Clustering under bounds on each group's presence in each cluster.

Points that agree on every attribute are of one *type*, and the bounds cannot tell them apart. An assignment
is two choices: its *counts*, how many points of each type go to each cluster, and which points fill them. A
cluster's *tally* is its counts added up by group, and a *cell* is a pair of a cluster and a type. In the
linear programs a *row* is one inequality, and a *price* is what a point of some type pays extra to join some
cluster.

A call passes through the packages in this order, and each imports only from those before it:

- `bounds` reads the groups and turns any kind of bounds into one `Rule`.
- `feasibility` decides whether whole points can meet the rule at all. It sees no distances.
- `assignment` assigns points to given centres: it relaxes, rounds and improves, and proves a lower bound.
- `search` chooses the centres.
- `refusal` says why there is no answer, and what would give one.

`planner` leads a call through them. `request` refuses what is too large first, and builds the result
last. `audit` compares any clustering with a rule, and `settings` holds the constants. The heuristics can make
a result costly but never unbalanced, since `request` recounts the labels; and the report gives the gap.
"""
