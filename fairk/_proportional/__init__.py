"""Proportional fairness: whether every large group has its centres, and how to place them.

`audits` judges any centres exactly. `greedy_capture` and `expanding_approvals` open centres that pass by
construction, at any cost. `search` finds cheap centres that pass, and has the audits confirm them. `radii`
makes distances relative for `proportional`, and `apportionment` reads `apportion`.
"""
