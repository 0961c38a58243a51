"""Where each public file is published, pinned to a commit and a checksum."""

from typing import NamedTuple


class Origin(NamedTuple):
    """Where a file is published, and the checksum that a copy must have."""

    commit: str
    """The commit on GitHub, written as owner/repository/hash."""
    path: str
    sha256: str


HAN = "S-J-HAN/InductiveReasoningInLargeLanguageModels/0888856bbce044dbc3e4d80d644864781952ab24"
PHENOMENA = "S-J-HAN/GPT-3-Property-Induction/e4428ca49e02a5c32812b3df6a4021a7f1c78b51"
LAKE = "brendenlake/structural-sparsity/780e21ea395760ca27e9848dd40e745018da4723"
FLEET = "piantado/Fleet/87bc8f23d12c40227e9f60181af487c522a83186"
STAN = "stan-dev/example-models/2847a61097354785ceda9fba40c7f761d6664491"

# Each key is the file's path inside the folder that BAYESIND_DATA names.
ORIGINS = {
    "osherson1990/premisenumbering.txt": Origin(
        HAN,
        "data/setup/raw/osherson/premisenumbering.txt",
        "b0f98b71144d7f0518ebcbb0f46666e58a1c264e2d280fdb28b8acd25832366b",
    ),
    "osherson1990/generalarguments.txt": Origin(
        HAN,
        "data/setup/raw/osherson/generalarguments.txt",
        "cef8a250a072901c2579449721eb9147102bdaa19a88a36ccd83668405ed5741",
    ),
    "osherson1990/specificarguments.txt": Origin(
        HAN,
        "data/setup/raw/osherson/specificarguments.txt",
        "d343faed208fedbf93b636020626695f39ded71925ca1abe64a03290232790ec",
    ),
    "osherson1990/osherson_similarities.csv": Origin(
        HAN,
        "data/setup/raw/osherson/osherson_similarities.csv",
        "77484f8f3c118a429d0d68d0119508a66c47479048af3ffaced2508b08ef155f",
    ),
    "osherson1990/osherson_phenomena.csv": Origin(
        PHENOMENA,
        "data/osherson_phenomena.csv",
        "0d2ffe9d6186161500e1260e67d0ba3225bd58405af1bb17759f547b6031bad5",
    ),
    "han2024/human_similarity_map.json": Origin(
        HAN,
        "data/similarity/human_similarity_map.json",
        "5d212712a6ed9d522a5e7d16cd511c121f65c3fcda6dd8b2a054d965f5631bc0",
    ),
    "han2024/domain_categories.json": Origin(
        HAN,
        "data/dedeyne/domain_categories.json",
        "58b7ed4c2d0feb96e6d32641b830461d5028985e6e89d9dbf0f2b458656f6628",
    ),
    "han2024/aggregated_human_ratings.csv": Origin(
        HAN,
        "data/experiment_2/aggregated_human_ratings.csv",
        "881fab968cd5c6a2ce909b6e046bac8f63eba0e4fb9bd49e123aef46a4a37189",
    ),
    "han2024/experiment_1/clean_human_ratings.csv": Origin(
        HAN,
        "data/experiment_1/clean_human_ratings.csv",
        "2a76d77933ed866c4bbc7f8df278c33e0d0b95613be5b5baaf5a89248e133310",
    ),
    "han2024/experiment_2/clean_human_ratings.csv": Origin(
        HAN,
        "data/experiment_2/clean_human_ratings.csv",
        "dd9330a3f440e78243d21b6f402df4e699f0a8f2992c33569e9fdbd84deaf71d",
    ),
    "number-game/human-data.txt": Origin(
        FLEET,
        "Models/GrammarInference-NumberGame/human-data.txt",
        "a0232110a78fcecd0e6c020e8545d785543100fbe9deb79bd2fa1c37fc035499",
    ),
    "osherson1991/mammals.mat": Origin(
        LAKE, "data/mammals.mat", "a2fb8320db2ee2eb93b114d4747a8c3aa71c147bf29c512d9df149c69d39e36d"
    ),
    "animals/animals.mat": Origin(
        LAKE, "data/animals.mat", "9ae6f5a7bb0775e89b6ae4c2f6d553af0e58223305a8510d9f82088c77e8afa9"
    ),
    "rats/rat-tumors.csv": Origin(
        STAN,
        "knitr/pool-binary-trials/rat-tumors.csv",
        "33083ff980bf48ab29148e236164d1cf21e76d1f1d530d76bff82e16e2623bfd",
    ),
}
