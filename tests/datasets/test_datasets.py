import functools
import hashlib
import http.server
import threading
from types import SimpleNamespace

import numpy as np
import pooch
import pytest

import bayesind as bi
from bayesind.datasets import sources
from bayesind.datasets.origins import ORIGINS, Origin
from experiments import reproduce

NAME, REMOTE = "rats/rat-tumors.csv", "owner/repository/c0ffee/data/rats.csv"
CONTENT = b"# Made up for this test.\ny,K\n1,20\n4,19\n"


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A loopback server in the real host's place, with one made-up file, and an empty cache."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    served = tmp_path / "served" / REMOTE
    served.parent.mkdir(parents=True)
    served.write_bytes(CONTENT)
    handler = functools.partial(Handler, directory=tmp_path / "served")
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    origin = Origin("owner/repository/c0ffee", "data/rats.csv", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(sources, "ORIGINS", {NAME: origin})
    monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("BAYESIND_DATA", raising=False)
    yield SimpleNamespace(asked=asked, served=served, cached=tmp_path / "cache" / NAME)
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once_from_its_pinned_address(host):
    for _ in range(2):
        assert bi.datasets.rat_tumours().to_numpy().tolist() == [[1, 19], [4, 15]]
    assert host.asked == [f"/{REMOTE}"]
    host.cached.write_bytes(b"damaged")
    assert len(bi.datasets.rat_tumours()) == len(host.asked) == 2


def test_a_changed_download_is_refused_and_not_kept(host):
    host.served.write_bytes(CONTENT + b"0,1\n")
    with pytest.raises(bi.InputError, match="checksum differs"):
        bi.datasets.rat_tumours()
    assert not list(host.cached.parent.iterdir())


def test_a_failed_download_says_what_to_fetch_and_where_to_put_it(host):
    host.served.unlink()
    with pytest.raises(bi.InputError, match="BAYESIND_DATA") as error:
        bi.datasets.rat_tumours()
    assert f"{sources.HOST}/{REMOTE}\n    as {host.cached}" in str(error.value)
    host.cached.write_bytes(CONTENT)
    assert len(bi.datasets.rat_tumours()) == 2


def test_the_users_folder_is_read_and_never_changed(host, tmp_path, monkeypatch):
    own = tmp_path / "own" / NAME
    own.parent.mkdir(parents=True)
    own.write_bytes(CONTENT)
    monkeypatch.setenv("BAYESIND_DATA", str(tmp_path / "own"))
    assert len(bi.datasets.rat_tumours()) == 2
    own.write_bytes(b"y,K\n0,1\n")
    with pytest.raises(bi.InputError, match="not the published file"):
        bi.datasets.rat_tumours()
    assert own.read_bytes() == b"y,K\n0,1\n"
    assert not host.asked


def test_reproduce_skips_only_a_study_whose_data_cannot_be_had(host, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sources, "ORIGINS", ORIGINS)
    needs, free = reproduce.STUDIES / "ratings-comparison.toml", tmp_path / "free.toml"
    study = (
        "model = 'induction'\narguments = ['a -> b']\n"
        "prior = { kind = 'threshold', positions = { a = 1, b = 2 } }\n"
        "[[claim]]\nsays = 'Sure.'\ntable = 'arguments'\ncolumn = 'strength'\n"
        "stated = 1\ntolerance = 0.01\n"
    )
    free.write_text(study)
    words = [str(needs), str(free), "--no-figures", "--out", str(tmp_path / "runs")]
    assert reproduce.main(words) == 0
    shown = capsys.readouterr().out
    for line in ("Skipped ratings-comparison", "BAYESIND_DATA", "1 agree, 0 differ"):
        assert line in shown
    free.write_text(study.replace("a -> b", "a -> c"))
    with pytest.raises(SystemExit, match="2"):
        reproduce.main(words)


def test_the_public_data_sets_have_their_published_shapes(public_data):
    osherson, han = bi.datasets.osherson1990(), bi.datasets.han2024()
    assert osherson.ratings["type"].value_counts().to_dict() == {"general": 45, "specific": 36}
    assert (osherson.similarity["mammals"] > 0).all(axis=None)
    assert len(han.ratings) == 1161
    assert [square.shape for square in han.similarity.values()] == [(24, 24)] * 3
    phenomena = bi.datasets.osherson_phenomena()
    assert (
        phenomena.groupby("number")[["stronger", "votes"]].sum().values.tolist() == [[1, 80]] * 11
    )
    animals, mammals = bi.datasets.animal_features(), bi.datasets.mammal_features()
    assert (animals.shape, mammals.shape) == ((33, 102), (50, 85))
    assert mammals.isna().sum(axis=1)["antelope"] == mammals.isna().sum(axis=None) == 4
    assert np.nanmin(mammals) == 0 < np.nanmax(mammals) <= 1
    assert bi.priors.features(animals).n == 33
    assert bi.datasets.rat_tumours().shape == (71, 2)


def test_the_trials_have_their_published_counts(public_data):
    trials, means = bi.datasets.han2024_trials().ratings, bi.datasets.han2024().ratings
    assert (len(trials), trials["participant"].nunique()) == (17_748, 522)
    argument = ["domain", "type", "premise_count", "premises", "conclusion"]
    assert np.allclose(trials.groupby(argument)["rating"].mean(), means["rating"])
    choices = bi.datasets.han2024_choices().ratings
    assert set(choices["rating"]) == set(range(6)) and len(choices) == 7260
    assert len(choices.query("in_domain").filter(regex="_[ab]$").drop_duplicates()) == 572
    game = bi.datasets.number_game()
    assert (game["premises"].nunique(), len(game)) == (255, 25_499)
    assert game[["yes", "no"]].sum(axis=None) == 272_700
