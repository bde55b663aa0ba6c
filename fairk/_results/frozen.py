"""The base of all results, which cannot be changed once they are made."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from fairk._results.notebook import Table, html_of


class FrozenDict(dict[Any, Any]):
    """A dict that cannot be changed, and still pickles and compares as one."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("results are frozen; copy this mapping with dict() to change it")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, dict):
        return FrozenDict({key: _frozen(item) for key, item in value.items()})
    elif type(value) is tuple:
        return tuple(map(_frozen, value))
    return value


class Result:
    """Base of the results, each a ``@dataclass(frozen=True, eq=False, repr=False)`` with a `__str__`.

    Arrays and dicts become read-only, so a result must be given its own.
    """

    def __post_init__(self) -> None:
        vars(self).update({name: _frozen(value) for name, value in vars(self).items()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Result.__post_init__(self)

    def __repr__(self) -> str:
        return str(self)

    def _table(self) -> Table | None:
        """What a notebook shows beneath the report."""
        return None

    def _repr_html_(self) -> str:
        return html_of(str(self).splitlines(), self._table())
