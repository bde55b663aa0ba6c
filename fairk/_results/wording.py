"""Figures as reports and errors print them."""

from __future__ import annotations

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from fairk._types import Floats


def number(value: float) -> str:
    """A figure as reports print it: four digits, and no exponent at everyday sizes."""
    return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:.4g}"


def limit(value: float, *, upper: bool = False) -> str:
    """A proved bound as `number` prints it, but rounded so that it is still one."""
    exact = Decimal(repr(float(value)))
    if not exact.is_finite():
        return number(value)
    step = Decimal(1).scaleb(0 if 1000 <= value < 1e12 else exact.adjusted() - 3)
    return number(float(exact.quantize(step, ROUND_CEILING if upper else ROUND_FLOOR)))


def given_the_same(has_fixed: bool, has_regions: bool = False) -> str:
    """The clause that a proof ends with, if it is only about plans that keep to these."""
    kept = ["fixed centres"] * has_fixed + ["apportionment"] * has_regions
    return f", given the same {' and '.join(kept)}" if kept else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def noun_for(weights: Floats | None) -> str:
    """What reports call those who are served. Weights are people, unless they average under one."""
    if weights is None:
        return "points"
    with np.errstate(over="ignore"):
        return "people" if weights.sum() >= np.count_nonzero(weights) else "weighted points"


def so_many(weight: float, noun: str) -> str:
    """An amount of those whom `noun_for` names."""
    figure = number(weight)
    if noun == "weighted points":
        return f"a weight of {figure}"
    return f"{figure} {noun}" if figure != "1" else "1 person" if noun == "people" else "1 point"


def percent(share: float) -> str:
    """A share as reports print it. Only the whole is 100%."""
    return "over 99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{100 * share:.3g}%"


def risk_note(risk: float) -> tuple[str, ...]:
    """What a report must say if a search sampled."""
    if not risk:
        return ()
    chance = f"The chance that this changed the result is at most {risk:g}."
    return (f"Candidates were screened on random samples. {chance}",)
