"""The one gate for input. It turns what users hold into clean arrays, or refuses it with a cause and a cure.

Public functions call `instance.read_data`, and everything below them works on the `Data` that it returns.
Each module imports only from those above it here:

    checks       single values: k, flags, option names and seeds
    frames       what is particular to pandas, polars and Arrow: column names, indexes and encoded columns
    row_labels   the refusal of pandas arguments whose rows are in different orders
    ids          the ids of points and candidates
    arrays       coordinates, weights and indices
    labels       groups and cluster labels
    sparse       SciPy's sparse matrices, as the kernels take them
    matrices     passes over a matrix of distances, dense or sparse
    noise        the rounding noise in such a matrix
    precomputed  the checks on it
    metrics      the table of metrics
    geoframes    GeoPandas points and their CRS
    pairs        a long table of origins, destinations and distances
    long_tables  the refusal of such a table where a matrix is wanted
    layout       the columns that X has, which centres, candidates and new rows must share
    data         `Data`: checked points, candidates and weights, with their index
    centers      the centres that a user gives, and the rounding rule
    instance     the public `Instance`, a thin wrapper round `Data`
    points       X for the calls that take only Euclidean points
"""
