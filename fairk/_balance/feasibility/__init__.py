"""Whether any assignment of whole points meets a rule, before a distance is measured.

`decision` tries ever slower methods until one finds a way or proves that there is none. Where every point is
one person that is a matter of counts: it starts local searches from the splits in `counts`, and then turns to
the integer programs of `classes`. Points that differ are left to `packing`. `refusal` is the entry: it
returns the way that was found, or raises an error that names the cause, from `causes`, and changes that are
checked to work.
"""
