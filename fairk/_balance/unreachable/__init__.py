"""Refusals where some pairs are out of reach.

Counting cannot tell then whether a change to the request would work, so `refusals` tries each on the
distances. `causes` says what stands in the way.
"""
