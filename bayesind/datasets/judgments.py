"""People's judgments of arguments, with the similarities that models of them start from."""

import ast
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesind.datasets.sources import fetch
from bayesind.tables import read_table
from bayesind.tables.files import read_text

DOMAINS = ("birds", "mammals", "vehicles")
HAN_CREDIT = "Data: Han, Ransom, Perfors and Kemp (2024); similarities by De Deyne et al. (2008)."


@dataclass(frozen=True, eq=False, repr=False)
class Judgments:
    """A public data set of rated arguments, in the form that `compare` and `fit_ratings` read."""

    ratings: pd.DataFrame
    """A row per argument: `domain`, `type` (general or specific), `premise_count`, `premises`,
    `conclusion` and the mean `rating`."""
    similarity: dict[str, pd.DataFrame]
    """For each domain, a square table of the similarities between its categories."""
    groups: dict[str, list[str]]
    """The members of the groups that general conclusions name."""
    credit: str
    """A sentence that names the authors of the data, to be shown with any results."""

    def __repr__(self) -> str:
        return f"<{len(self.ratings):,} rows of ratings. {self.credit}>"


def osherson1990() -> Judgments:
    """The rated arguments of Osherson, Smith, Wilkie, López and Shafir (1990).

    There are 45 arguments from three mammals to all mammals, and 36 from two mammals to horses.
    Ratings and similarities run from 0 to 1.
    """
    files = ("premisenumbering.txt", "generalarguments.txt", "specificarguments.txt")
    numbering, general, specific, pairs = fetch(
        *(f"osherson1990/{name}" for name in (*files, "osherson_similarities.csv"))
    )
    names = read_table(numbering).set_index("number")["category"]
    rows = []
    for kind, path, count in (("general", general, 3), ("specific", specific, 2)):
        for *numbers, rating in np.loadtxt(path):
            named = names.loc[list(map(int, numbers))].tolist()
            conclusion = named[count] if kind == "specific" else "all mammals"
            rows.append(("mammals", kind, count, "; ".join(named[:count]), conclusion, rating))
    similarity = pd.DataFrame(np.eye(len(names)), names.tolist(), names.tolist())
    for first, second, value in read_table(pairs, header_rows=0).to_numpy():
        similarity.loc[first, second] = similarity.loc[second, first] = float(value)
    columns = ["domain", "type", "premise_count", "premises", "conclusion", "rating"]
    ratings = pd.DataFrame(rows, columns=columns)
    credit = "Data: Osherson, Smith, Wilkie, López and Shafir (1990), transcribed by Jerome Han."
    return Judgments(ratings, {"mammals": similarity}, {"mammals": names.tolist()}, credit)


def han2024() -> Judgments:
    """The 1,161 rated arguments of Han, Ransom, Perfors and Kemp (2024).

    They are about 24 mammals, 24 birds and 24 vehicles. Ratings run from 0 to 100, with the number
    of `raters` beside them, and similarities from 1 to 20.
    """
    files = ("aggregated_human_ratings.csv", "human_similarity_map.json", "domain_categories.json")
    rated, _, listed = fetch(*(f"han2024/{name}" for name in files))
    members = json.loads(read_text(listed))
    given = read_table(rated)
    premises = given["premises"].map(ast.literal_eval)
    columns = {
        "domain": given["domain"].str.lower(),
        "type": given["conclusion_type"].str.lower(),
        "premise_count": premises.map(len),
        "premises": premises.map("; ".join).str.lower(),
        "conclusion": given["conclusion"].str.lower(),
        "rating": given["average_rating"],
        "raters": given["num_ratings"],
    }
    groups = {domain: [name.lower() for name in members[domain.capitalize()]] for domain in DOMAINS}
    squares = han_similarities()
    similarity = {domain: squares[domain].loc[own, own] for domain, own in groups.items()}
    ratings = pd.DataFrame(columns).sort_values(list(columns)[:5], ignore_index=True)
    return Judgments(ratings, similarity, groups, HAN_CREDIT)


def han_similarities() -> dict[str, pd.DataFrame]:
    """All those of each domain, which has a few more categories than `han2024` uses."""
    given = json.loads(read_text(fetch("han2024/human_similarity_map.json")[0]))
    squares = {domain: pd.DataFrame(given[domain.capitalize()], dtype=float) for domain in DOMAINS}
    return {
        domain: square[square.index].rename(index=str.lower, columns=str.lower)
        for domain, square in squares.items()
    }


def osherson_phenomena() -> pd.DataFrame:
    """Osherson et al.'s (1990) 11 pairs of arguments, with how many of 80 people chose each.

    A row per argument: `number`, `phenomenon`, `premises`, `conclusion`, `property`, whether it is
    the `stronger` of its pair, and its `votes`.
    """
    given = read_table(fetch("osherson1990/osherson_phenomena.csv")[0])
    premises = given[["p1_cat", "p2_cat", "p3_cat"]].fillna("").to_numpy()
    columns = {
        "number": given["phenomenon_number"],
        "phenomenon": given["phenomenon_name"],
        "premises": ["; ".join(filter(None, row)).lower() for row in premises],
        "conclusion": given["c_cat"].str.lower(),
        "property": given["property"],
        "stronger": given["stronger"].astype("str") == "True",
        "votes": given["human_votes"],
    }
    return pd.DataFrame(columns)
