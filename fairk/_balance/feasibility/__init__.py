"""Whether any whole counts meet a rule, before a distance is measured.

`decision` tries ever slower methods until one finds counts or proves that there are none. It starts local
searches from the splits in `counts`, and then turns to the integer programs of `classes`. `refusal` is the
entry: it returns the counts, or raises an error that names the cause and changes that are checked to work.
"""
