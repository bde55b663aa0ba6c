"""Why a request has no answer, and a change to it that is certain to have one.

`errors` is the entry. `causes` names what counting shows, and `reach` what the unreachable pairs add.
`cures` finds the changes. None of them searches again.
"""
