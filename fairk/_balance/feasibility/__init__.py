"""Whether any assignment of whole points meets a rule, wherever the centres are.

`decision` is the entry. It tries the even splits of `counts`, then for points that are one person each the
integer program of `patterns`, and last that of `integer`, which also takes costs and so serves rounding too.
"""
