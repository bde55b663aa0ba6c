"""How a result shows in a notebook: its report, and a small table."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

MOST_ROWS, MOST_COLUMNS = 10, 8


class Table(NamedTuple):
    """Cells as plain text. `rows` are the first of `total`."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    total: int
    note: str  # where to find the rest


def html_of(lines: list[str], table: Table | None) -> str:
    """All text is escaped here. The classes keep Jupyter from reading dollar signs as mathematics."""
    parts = [_rows([[line] for line in lines], "td", "left")]
    if table is not None and table.rows:
        parts.append(
            f"<thead>{_rows([table.header], 'th', 'right')}</thead>{_rows(table.rows, 'td', 'right')}"
        )
    html = "".join(f"<table>{part}</table>" for part in parts)
    if table is not None and table.total > len(table.rows):
        html += f"<p>{len(table.rows):,} of {table.total:,} rows. {escape(table.note)}</p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _rows(rows: Sequence[Sequence[str]], tag: str, side: str) -> str:
    cell = f'<{tag} style="text-align:{side}">{{}}</{tag}>'
    return "".join(f"<tr>{''.join(cell.format(escape(text)) for text in row)}</tr>" for row in rows)
