"""Public data sets, which are not part of bayesind. Credit their authors wherever results appear.

A file is read from the folder that `BAYESIND_DATA` names, if it is there. Otherwise it is
downloaded once into the user's cache. Either way its checksum must match.
"""

from bayesind.datasets.features import animal_features, mammal_features
from bayesind.datasets.judgments import Judgments, han2024, osherson1990, osherson_phenomena
from bayesind.datasets.rats import rat_tumours
from bayesind.datasets.sources import DownloadError
from bayesind.datasets.trials import han2024_choices, han2024_trials, number_game

__all__ = [
    "DownloadError",
    "Judgments",
    "animal_features",
    "han2024",
    "han2024_choices",
    "han2024_trials",
    "mammal_features",
    "number_game",
    "osherson1990",
    "osherson_phenomena",
    "rat_tumours",
]
