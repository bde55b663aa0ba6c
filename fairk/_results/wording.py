"""Figures as reports and errors print them."""

from __future__ import annotations


def number(value: float) -> str:
    """A figure as reports print it: four digits, and no exponent at everyday sizes."""
    return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """A share as reports print it. Only the whole is 100%."""
    return "over 99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{100 * share:.3g}%"


def risk_note(risk: float) -> tuple[str, ...]:
    """What a report must say if a search sampled."""
    if not risk:
        return ()
    chance = f"The chance that this changed the result is at most {risk:g}."
    return (f"Candidates were screened on random samples. {chance}",)
