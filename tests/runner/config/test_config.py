import contextlib
import datetime
import random
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bayesind as bi
from bayesind.runner.config.nested import leaves
from bayesind.runner.config.reading import Study, parse_overrides, read_config
from bayesind.runner.config.sweep import plan_cells
from bayesind.runner.store.record import resolved_config
from tests.runner.toy import ToyJob

NAMES = 'names = ["a", "b"]\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMES + "rat = 2", "study.toml: Unknown key 'rat'. Did you mean 'rate'"),
        ('name = ["a"]', "Unknown key 'name'. Did you mean 'names'"),
        (NAMES + 'titel = "x"', "Did you mean 'title'"),
        ("", "The key 'names' is missing"),
        ("names = {sise = 2}", "Unknown key 'names.sise'. Did you mean 'size'"),
        ('names = {size = "x"}', "names.size must be an integer, not 'x'"),
        ('names = ["a", 1]', r"names\[2\] must be a string, not 1"),
        ('names = "gone.csv"', "names: there is no file .*gone.csv"),
        ("names = 3", "names must be a file's name or a list or a table, not 3"),
        (NAMES + 'spread = "wid"', "spread must be 'narrow' or 'wide' or a number.*mean 'wide'"),
        (NAMES + "[shift]\nkind = 'flat'\nseed = 1", "seed belongs above the first"),
        (NAMES + "rate = true", "rate must be a number, not true"),
        (NAMES + "rate = -1", "rate must be a number above 0"),
        (NAMES + "shift = {level = 1}", "'shift.kind' is missing. Choose from 'flat', 'offsets'"),
        (NAMES + 'shift = {kind = "flatt"}', "shift.kind cannot be 'flatt'. Did you mean 'flat'"),
        (NAMES + 'shift = {kind = "flat", weight = 1}', "'shift.weight'. Choose from 'kind', 'le"),
        (NAMES + 'shift = {kind = "offsets", offsets = "x"}', "shift.offsets: there is no file"),
        (NAMES + 'shifts.a = {kind = "flat", levl = 1}', "'shifts.a.levl'. Did you mean 'level'"),
        (NAMES + "[sweep]\nsed = [1, 2]", "with sed = 1: Unknown key 'sed'. Did you mean 'seed'"),
        (NAMES + "[sweep]\nrate = [1, 2, 0]", "with rate = 0: rate must be a number above 0"),
        (NAMES + "[sweep]\nrate = 1", "sweep.rate must be a list"),
        (NAMES + "[sweep]\nrate = []", "sweep.rate must be a list"),
        (NAMES + "[sweep]\nrate = [1, 1]", "the same value twice"),
        (NAMES + "[sweep]\nrate = [1]\n[cases.a]\nrate = 2", "by the sweep and by cases.a"),
        (NAMES + '[sweep]\nmodel = ["toy"]', "model cannot be varied"),
        (NAMES + '[cases.a]\ntitle = "x"', "title cannot be varied"),
        (NAMES + "[cases.a]\n[cases.b]\nrat = 2", "with case = b: Unknown key 'rat'"),
        (NAMES + '[[figure]]\ntabel = "x"', r"'figure\[1\].tabel'. Did you mean 'table'"),
        (NAMES + '[[claim]]\nsays = ""\ntable = ""\ncolumn = ""', r"claim\[1\]: give either"),
        (NAMES + "spread = wide", "not valid TOML.*line 3.*straight quotes"),
        (NAMES + "spread = \u201cwide\u201d", "line 3.*curly quotes"),
        (NAMES + "rate\xa0= 2", "line 3.*non-breaking"),
        (NAMES + "sample = True", "line 3.*lower case"),
        (r'names = "C:\Users\me.csv"', "line 2.*Write / between"),
        (r'names = "data\new.csv"', r"no file '.*data.+new.csv'. Write / between"),
        (NAMES + "[sweep]\nrate = [1, 1.0]", "the same value twice"),
        (NAMES + "[sweep]\ndevice = ['cpu', 'cuda']", "device cannot be 'cuda'"),
    ],
)
def test_a_mistake_is_named_before_any_work(run, ran, text, message):
    with pytest.raises(bi.InputError, match=message):
        run(text)
    assert not ran
    assert not Path("out").exists()


def test_the_model_must_be_known():
    with pytest.raises(bi.InputError, match="Did you mean 'curve'"):
        bi.run_config({"model": "curves"})
    with pytest.raises(bi.InputError, match='"model" is missing'):
        bi.run_config({})


def test_too_large_a_sweep_is_refused_without_being_expanded(ran):
    sweep = dict.fromkeys(["seed", "rate", "pause", "spread"], range(1000))
    with pytest.raises(bi.InputError, match="1,000,000,000,000 cells, and the limit is 100,000"):
        bi.run_config({"model": "toy", "names": ["a"], "sweep": sweep})


def test_overrides_are_toml_or_else_text():
    words = ["a.b=2", "a.c = 0.5", "d=strong", "e=[1, 2]", 'f="7"', "g=x=y", "h=true", "i=007"]
    assert parse_overrides(words) == {
        "a": {"b": 2, "c": 0.5},
        **{"d": "strong", "e": [1, 2], "f": "7", "g": "x=y", "h": True, "i": "007"},
    }
    for word in ("seed", "=1", "a..b=1", "a=[x, y]"):
        with pytest.raises(bi.InputError, match="--set"):
            parse_overrides([word])


def test_an_override_wins_over_cases_and_the_sweep(run, ran):
    text = NAMES + "[sweep]\nseed = [1, 2]\nshift = [{kind = 'flat'}]\n[cases.a]\nrate = 2"
    done = run(text, overrides={"seed": 7, "rate": 3, "shift.level": 4})
    assert [(job.seed, job.rate, job.shift.level) for job in ran] == [(7, 3, 4)]
    assert done.table["seed"].tolist() == [7, 7]


def test_an_override_can_change_the_sweep(run, ran):
    text = NAMES + "shift.kind = 'flat'\n[sweep]\n'shift.level' = [1]\nseed = [4]"
    run(text, overrides=parse_overrides(["sweep.shift.level=[2, 3]"]))
    assert [(job.seed, job.shift.level) for job in ran] == [(4, 2), (4, 3)]


def test_a_case_merges_into_a_table_unless_it_names_another_kind(run, ran):
    Path("one.txt").write_text("1")
    run(
        NAMES + "shift = {kind = 'offsets', offsets = 'one.txt'}\n"
        "cases.heavy.shift.weight = 2\ncases.flat.shift = {kind = 'flat', level = 3}"
    )
    assert (ran[0].shift.offsets.name, ran[0].shift.weight, ran[1].shift.level) == ("one.txt", 2, 3)


def test_a_swept_table_does_not_undo_a_swept_key_within_it(run, ran):
    done = run(NAMES + "[sweep]\n'shift.level' = [1, 2]\nshift = [{kind = 'flat'}]")
    assert [job.shift.level for job in ran] == done.cells["shift.level"].tolist() == [1, 2]


def test_paths_are_relative_to_the_config(study):
    config = study('names = "names.csv"', "deep/study.toml")
    Path("deep/names.csv").write_text("name\nright\n")
    Path("names.csv").write_text("name\nwrong\n")
    done = bi.run_config(config, figures=False)
    assert done.table["name"].tolist() == ["right"]
    assert done.path == Path("runs/study").absolute()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_as_windows_saves_it(ran, encoding):
    Path("c.toml").write_bytes('model = "toy"\r\nnames = ["naïve café"]\r\n'.encode(encoding))
    assert plan_cells(read_config("c.toml")).cells[0].job.names == ["naïve café"]


def test_a_mapping_may_hold_paths_ranges_and_arrays(ran):
    Path("names.csv").write_text("name\na\n")
    sweep = {"seed": range(2), "rate": np.array([0.5, 1.0])}
    config = {"model": "toy", "names": Path("names.csv"), "shift": None, "sweep": sweep}
    assert len(bi.run_config(config, "out", figures=False).table) == 4
    with pytest.raises(bi.InputError, match="names cannot be a set"):
        bi.run_config({"model": "toy", "names": {"a"}})


KEYS = [*ToyJob.model_fields, *Study.model_fields, "kind", "flat", "offsets", "size", "shift.level"]
WORDS = st.sampled_from([*KEYS, "", ".", "~nobody-at-all/x", "\0", "x" * 300])
VALUES = st.recursive(
    WORDS | st.booleans() | st.integers() | st.floats() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
TABLES = st.dictionaries(WORDS, VALUES, max_size=2)


@settings(max_examples=250, suppress_health_check=list(HealthCheck))
@given(TABLES, TABLES)
def test_any_settings_give_cells_or_an_input_error(ran, changes, overrides):
    with contextlib.suppress(bi.InputError):
        config = read_config({"model": "toy", "names": ["a"], **changes}, overrides)
        assert plan_cells(config).cells


CONFIGS = sorted((Path(__file__).parents[3] / "configs").rglob("*.toml"))
ODD = [0, -1, 10**30, 0.5, float("nan"), True, "", "x", "\0", "~nobody-at-all/x", "a/" * 3000]
ODD += [datetime.date(2000, 1, 1), [], [[]], [1, "a"], [{}], {}, {"kind": []}, {"": {"sweep": 1}}]


def damaged(text, chance):
    """A config with one value replaced, one key added, or one slip of the keyboard."""
    if chance.random() < 0.2:
        at = chance.randrange(len(text))
        return text[:at] + chance.choice(["", *"\"'[]{}=.,\\\n\r#9"]) + text[at + 1 :]
    document = holder = tomllib.loads(text)
    *above, last = chance.choice(list(leaves(document)))[0][: chance.randint(1, 5)]
    for step in above:
        holder = holder[step]
    if isinstance(holder, dict) and chance.random() < 0.3:
        last = chance.choice([*Study.model_fields, "kind", "device", f"{last}.x", f"sweep.{last}"])
    holder[last] = chance.choice(ODD)
    return tomli_w.dumps(document)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_config_of_any_model_gives_cells_or_an_input_error(seed, monkeypatch):
    chance, accepted = random.Random(seed), 0
    for path in chance.choices(CONFIGS, k=60):
        text = damaged(path.read_text(encoding="utf-8"), chance)
        monkeypatch.setattr("bayesind.runner.config.reading.read_text", lambda _, text=text: text)
        with contextlib.suppress(bi.InputError):
            assert tomllib.loads(resolved_config(plan_cells(read_config(path))))
            accepted += 1
    assert 0 < accepted < 60
