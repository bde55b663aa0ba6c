"""From the user's groups and bounds to linear inequalities on counts.

`people` says who is at each point, and `groups` reads that from labels, weights or `head_counts`. `kinds` and
`load` hold the public bounds, such as `Parity`, each of which tightens a `rule`: all the bounds on a cluster,
in a single form. `terms` joins a call's bounds into one rule. `limits` turns a rule into inequalities for k
clusters, as the linear programs take them.
"""
