"""A corpus's audit.json as tables."""

from pathlib import Path
from typing import Any

from fairseq_lowres.errors import UserError
from fairseq_lowres.evaluation.table import Table
from fairseq_lowres.files import read_json


def _tables(audit: dict[str, Any]) -> list[Table]:
    pairs = audit["pairs"]
    fates = {"given": pairs, "kept": audit["kept"]}
    fates |= {f"left out: {reason}": count for reason, count in audit["rejected"].items()}
    rows = [[fate, f"{count:,}", f"{count / max(pairs, 1):.1%}"] for fate, count in fates.items()]
    tables = [Table("Training pairs", ["Pairs", "Count", "Share"], rows)]
    seen, suspect = audit.get("seen_in_training", {}), audit["suspect"]
    if rows := [
        [split, f"{seen[split]:,}" if split in seen else "-", f"{suspect.get(split, 0):,}"]
        for split in seen | suspect
    ]:
        header = ["Split", "Sources also in training", "Suspect pairs"]
        tables.append(Table("Held-out sets", header, rows, 1, ["Suspect pairs are still scored."]))
    if rows := [
        [
            str(found["split"]),
            f"{found['first_line']:,} to {found['last_line']:,}",
            "unknown" if found["offset"] is None else f"{found['offset']:+}",
        ]
        for found in audit["misaligned_stretches"]
    ]:
        tables.append(Table("Misaligned stretches", ["Split", "Lines", "Target's offset"], rows))
    return tables


def audit_tables(path: Path) -> list[Table]:
    try:
        return _tables(read_json(path))
    except (KeyError, TypeError, ValueError, AttributeError):
        raise UserError(
            f"{path} is not an audit; name the audit.json of `lowres clean`, `prepare` or `train`"
        ) from None
