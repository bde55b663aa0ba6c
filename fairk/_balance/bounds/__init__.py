"""From the user's groups and bounds to linear inequalities on counts.

`groups` numbers the labels. `kinds` holds the public classes, such as `Parity`, each of which makes a `rule`:
the bounds on one cluster, in a single form. `limits` repeats a rule's inequalities for k clusters, as the
linear programs take them. A new kind of bound that fits that form is one class in `kinds`.
"""
