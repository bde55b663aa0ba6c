"""The constraints that `cluster` takes. Each file holds all that the search knows of one.

To add one, subclass `Constraint` in a new file, list it in `catalog`, and give `cluster` its keyword.
"""
