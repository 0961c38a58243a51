"""People's responses one by one, and not their means."""

import ast
from dataclasses import replace

import pandas as pd

from bayesind.datasets.judgments import HAN_CREDIT, Judgments, han2024, han_similarities
from bayesind.datasets.sources import fetch
from bayesind.tables import read_table


def han2024_trials() -> Judgments:
    """The 17,748 trials of 522 people behind `han2024` (its experiment 2).

    `ratings` has a `participant` column, and no control trials or people whom the authors cut.
    """
    given = read_table(fetch("han2024/experiment_2/clean_human_ratings.csv")[0])
    given = given[~(given["light_cut"] | given["is_control"])].reset_index(drop=True)
    premises = _premises(given["premises"])
    columns = {
        "participant": given["pid"],
        "domain": given["domain"].str.lower(),
        "type": given["conclusion_type"].str.lower(),
        "premise_count": premises.str.count(";") + 1,
        "premises": premises,
        "conclusion": given["conclusion"].str.lower(),
        "rating": given["rating"],
    }
    return replace(han2024(), ratings=pd.DataFrame(columns))


def han2024_choices() -> Judgments:
    """The trials of Han, Ransom, Perfors and Kemp's (2024) experiment 1: which of two is stronger?

    A row has a `participant`, a `phenomenon`, the arguments `premises_a`, `conclusion_a` and
    `premises_b`, `conclusion_b`, and a `rating` from 0 (a is stronger) to 5 (b is). Some pairs name
    categories from outside their `domain`, which has no similarities for them; `in_domain` is then
    false. Control trials and the people whom the authors removed are left out. `predicted` is the
    side that the phenomenon favours, and `from_osherson` marks the pairs of Osherson et al. (1990).
    """
    given = read_table(fetch("han2024/experiment_1/clean_human_ratings.csv")[0])
    similarity = han_similarities()
    groups = {domain: list(square.index) for domain, square in similarity.items()}
    given = given[~(given["is_removed_participant"] | given["is_control"])].reset_index(drop=True)
    trials = pd.DataFrame({"participant": given["uid"], "domain": given["domain"].str.lower()})
    trials["phenomenon"] = given["phenomenon"].str.lower()
    for side, prefix in (("a", "arg1"), ("b", "arg2")):
        trials[f"premises_{side}"] = _premises(given[f"{prefix}_premises"])
        trials[f"conclusion_{side}"] = given[f"{prefix}_conclusion"].str.lower()
    known = {domain: {*members, f"all {domain}"} for domain, members in groups.items()}
    items = trials.filter(regex="_[ab]$").agg("; ".join, axis=1).str.split("; ")
    trials["rating"] = given["human_rating"]
    trials["predicted"] = given["is_arg2_stronger"].map({False: "a", True: "b"})
    trials["from_osherson"] = given["is_osherson"]
    trials["in_domain"] = [
        known.get(domain, set()).issuperset(own)
        for domain, own in zip(trials["domain"], items, strict=True)
    ]
    return Judgments(trials, similarity, groups, HAN_CREDIT)


def number_game() -> pd.DataFrame:
    """Bigelow and Piantadosi's (2016) number game: 255 sets of examples by the targets 1 to 100.

    A row has the examples as `premises`, the target as `conclusion`, and how many people said `yes`
    and `no`. One of the 25,500 pairs has no row.
    """
    given = read_table(fetch("number-game/human-data.txt")[0], columns={"set": "premises"})
    premises = given["premises"].astype("str").str.replace(",", "; ")
    arguments = pd.DataFrame({"premises": premises, "conclusion": given["target"].astype("str")})
    return arguments.join(given[["yes", "no"]])


def _premises(printed: pd.Series) -> pd.Series:
    """From lists as Python prints them."""
    return printed.map({text: "; ".join(ast.literal_eval(text)).lower() for text in set(printed)})
