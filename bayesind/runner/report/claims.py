"""Stated results beside computed ones."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayesind.errors import InputError
from bayesind.runner.config.labels import select
from bayesind.runner.config.study import Claim, Where
from bayesind.runner.job import Tables

COLUMNS = ("says", "stated", "computed", "verdict", "reconstructed", "remark")


def check_claims(claims: Sequence[Claim], tables: Tables) -> list[dict[str, Any]]:
    """A row for each claim. Its verdict is `agrees`, `differs` (as expected) or `fails`."""
    rows = (_check(claim, tables, f"claim[{at}]") for at, claim in enumerate(claims, 1))
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


def claims_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=COLUMNS).astype({"computed": float, "reconstructed": bool})


def _check(claim: Claim, tables: Tables, place: str) -> tuple[object, ...]:
    """One claim's row, in the order of `COLUMNS`. `place` names the claim in messages."""
    misses = []

    def value(where: Where) -> float:
        found = select(tables, claim.table, where, [claim.column], place)[claim.column]
        if len(found) != 1:  # not an error, as an override may have taken the row away
            misses.append(f"{len(found):,} rows have {where}, and one is needed.")
            return math.nan
        try:
            return float(found.iloc[0])
        except (TypeError, ValueError):
            raise InputError(f"{place}: {claim.column!r} is not a column of numbers.") from None

    computed = value(claim.where)
    if claim.stated is not None and claim.tolerance is not None:
        stated = f"{claim.stated:.10g} ± {claim.tolerance:g}"
        # 0.625 is within 0.005 of 0.63, though their binary forms are a rounding error further.
        holds = abs(computed - claim.stated) <= claim.tolerance * (1 + 1e-9)
    else:
        other = value({**claim.where, **(claim.above or {})})
        stated = f"above {other:.4g}"
        computed = math.nan if misses else computed
        holds = computed > other and not math.isclose(computed, other, rel_tol=1e-12)
    verdict = "agrees" if holds else "differs" if claim.differs and not misses else "fails"
    remark = " ".join(misses) or claim.differs or ""
    in_json = computed if math.isfinite(computed) else None
    return claim.says, stated, in_json, verdict, claim.reconstructed, remark
