"""Small inputs to start from, as files that any prior or command takes.

The mammals are model-labelled and illustrative: a language model wrote their features and taxonomy.
`heit/` holds the priors of Heit (1998); a comment in each file says what is reconstructed.
"""

from pathlib import Path

from bayesind.errors import check_choice

FOLDER = Path(__file__).parent / "files"

mammal_features = FOLDER / "mammals" / "features.csv"
mammal_similarity = FOLDER / "mammals" / "similarity.csv"
mammal_tree = FOLDER / "mammals" / "taxonomy.nwk"
mammal_groups = FOLDER / "mammals" / "groups.csv"
PROFILES = {name: FOLDER / "profiles" / f"{name}.toml" for name in ("quick", "full")}


def heit_table(number: int) -> Path:
    """The file of one of the paper's tables: 1, 3, 5, 6, 7, 8, 9, 10 or 11."""
    numbers = ("1", "3", "5", "6", "7", "8", "9", "10", "11")
    return FOLDER / "heit" / f"table-{check_choice('number', str(number), numbers)}.csv"
