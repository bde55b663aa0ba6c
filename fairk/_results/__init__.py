"""What calls return, and how it prints.

`frozen` has the base of every result, `wording` the forms of figures, and `notebook` their HTML. `service`
works out who is served and from how far, for reports and tables. `clustering` is the result that the subjects
share, and `comparison` compares two.
"""
