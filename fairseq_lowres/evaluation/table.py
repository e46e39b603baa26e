"""Scores as a plain-text table."""

from collections.abc import Iterable

from tabulate import tabulate

from fairseq_lowres.evaluation.scoring import Scorer


def format_table(rows: Iterable[tuple[str, dict[str, float]]], scorer: Scorer) -> str:
    """One row for each system, then each column's signature."""
    titles = [column.title for column in scorer.columns.values()]
    cells = [[name, *scores.values()] for name, scores in rows]
    table = tabulate(cells, ["System", *titles], floatfmt=".2f", disable_numparse=[0])
    signatures = zip(titles, scorer.signatures.values(), strict=True)
    return "\n".join([table, "", *(f"{title}: {signature}" for title, signature in signatures)])
