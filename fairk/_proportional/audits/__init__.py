"""The audits' Python side. The searches themselves are in `_core/audits`.

calls      the public functions, which read their input and hand it to an `Auditor`
witnesses  `Auditor`, which runs each search and writes out its witness
means      the search for groups' means, which `audit` tries as candidates in many dimensions
reports    the results, and what they print
kernels    the searches on checked `Data`, for this package and for `search`
shards     those searches on a Dask cluster, to which `kernels` turns when the call was given a client
"""
