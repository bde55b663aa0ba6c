"""The one gate for input. It turns what users hold into clean arrays, or refuses it with a cause and a cure.

Public functions call `instance.read_data`, and everything below them works on the `Data` that it returns.
Each module imports only from those above it here:

    checks       single values: k, flags, option names and seeds
    frames       what is particular to pandas, polars, Arrow and Dask: names, indexes, types and encodings
    row_labels   the refusal of pandas arguments whose rows are in different orders
    ids          the ids of points and candidates
    chosen       the arrays of centres that fairk returns, which know their candidates
    arrays       coordinates, weights and indices
    labels       groups and cluster labels
    sparse       SciPy's sparse matrices, as the kernels take them
    matrices     passes over a matrix of distances, dense or sparse
    precomputed  the checks on such a matrix, and its rounding noise
    guesses/     the refusals of what is valid but almost certainly misread, which `as_given` skips
    metrics      the table of metrics
    geoframes    GeoPandas points and their CRS
    pairs        a long table of origins, destinations and distances
    network      a table of links, as its shortest paths
    layout       the columns that X has, which centres, candidates and new rows must share
    unit_rows    angular points as unit vectors, read in place
    data         `Data`: checked points, candidates and weights, with their index
    by_id        arguments with one value for each candidate
    centers      the centres that a user gives, and the rounding rule
    instance     the public `Instance`, a thin wrapper round `Data`
    points       X for the calls that take only Euclidean points
"""
