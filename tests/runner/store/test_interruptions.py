"""Real processes that are killed, interrupted, short of disk, or run side by side."""

import itertools
import multiprocessing
import os
import random
import signal
import time
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import bayesind as bi
from bayesind.runner.store.cells import is_whole
from tests.runner import toy

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
SWEEP = f"names.size = 5\n[sweep]\nrate = [1, 2, 3, 4]\nseed = {list(range(50))}"


@pytest.fixture
def start(tmp_path):
    """Start `bayesind run`. Forking from a server that has done the imports saves their time."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([toy.__name__, "bayesind.runner.execution", "bayesind.cli"])
    processes = []

    def start_run(config, *words, **limits):
        log = tmp_path / f"{len(processes)}.log"
        words = (log, "run", config, "--out", tmp_path / "out", "--no-figures", *words)
        processes.append(context.Process(target=toy.command, args=words, kwargs=limits))
        processes[-1].start()
        processes[-1].log = log
        return processes[-1]

    yield start_run
    for process in processes:
        process.kill()
        process.join()


def cells():
    return list(Path("out/cells").glob("[!.]*"))


def wait_until(process, condition):
    deadline = time.monotonic() + 60
    while process.is_alive() and not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def finish(process):
    process.join(60)
    return process.exitcode, process.log.read_text()


def assert_same_results(whole):
    for name, table in bi.load_run("out").tables.items():
        assert_frame_equal(table, whole.tables[name], check_exact=True)
        csv = f"tables/{name}.csv"
        assert Path("out", csv).read_bytes() == (whole.path / csv).read_bytes()


def test_200_cells_killed_at_random_moments_give_the_uninterrupted_results(run, study, start):
    whole, config, chance = run(SWEEP, "whole"), study(SWEEP), random.Random(0)
    killed_at = []
    while len(cells()) < 200:
        goal = min(len(cells()) + chance.randint(1, 30), 200)
        process = start(config)
        wait_until(process, lambda goal=goal: len(cells()) >= goal)
        time.sleep(chance.uniform(0, 0.003))
        process.kill()
        process.join()
        killed_at.append(len(cells()))
        assert all(map(is_whole, cells()))
    assert any(0 < count < 200 for count in killed_at)
    code, log = finish(start(config))
    assert (code, "already computed" in log) == (0, True)
    assert_same_results(whole)


def test_a_stop_at_any_rename_leaves_old_results_or_new_or_none_and_resumes(run, monkeypatch):
    class Stop(BaseException):
        pass

    def rename_or_stop(source, target):
        if next(renames) == stop_at:
            raise Stop
        return rename(source, target)

    rename, renames, stop_at = Path.replace, itertools.count(), -1
    monkeypatch.setattr(Path, "replace", rename_or_stop)
    for step in itertools.count():
        stop_at, out = -1, f"out{step}"
        run("names.size = 1", out)
        renames, stop_at = itertools.count(), step
        try:
            run("names.size = 2", out)
            break
        except Stop:
            if Path(out, "manifest.json").exists():
                sizes = {len(bi.read_table(f"{out}/tables/values.csv"))}
                sizes.add(bi.read_table(f"{out}/tables/totals.csv")["count"][0])
                assert len(sizes) == 1
        assert len(run("names.size = 2", out).table) == 2
        assert len(bi.read_table(f"{out}/tables/values.csv")) == 2
    assert step > 8


def test_4_shards_side_by_side_give_the_uninterrupted_results(run, study, start):
    whole = run(SWEEP, "whole")
    config = study(SWEEP)
    endings = list(map(finish, [start(config, "--shard", f"{at}/4") for at in (1, 2, 3, 4)]))
    assert [(code, "Computed 50 of 200" in log) for code, log in endings] == [(0, True)] * 4
    assert_same_results(whole)


def test_processes_with_different_settings_cannot_mix_their_results(study, start):
    config = study(f"sweep.seed = {list(range(10))}")
    processes = [start(config, "--set", f"names.size={size}") for size in (1, 2, 2, 3)]
    assert [finish(process)[0] for process in processes] == [0] * 4
    Path("out/.bayesind/attempt.json").unlink()  # whichever began last need not have ended last
    done = bi.load_run("out")
    size = done.config["names"]["size"]
    assert len(done.table) == len(bi.read_table("out/tables/values.csv")) == 10 * size
    assert set(done.tables["totals"]["count"]) == {size}


def test_ctrl_c_keeps_finished_cells_and_says_so(study, start):
    config = study("names.size = 1\nsweep.pause = [0, 0.001, 50]")
    process = start(config)
    wait_until(process, lambda: len(cells()) == 2)
    os.kill(process.pid, signal.SIGINT)
    code, log = finish(process)
    assert code == 130
    assert log.startswith("Interrupted. Finished cells (2 of 3) are kept")
    assert all(map(is_whole, cells()))


@pytest.mark.parametrize(("sizes", "kept"), [([1, 2, 9000], 2), ([900, 901, 902], 3)])
def test_a_full_disk_keeps_finished_cells_and_says_so(study, start, sizes, kept):
    config = study(f"sweep.names.size = {sizes}")
    code, log = finish(start(config, most_bytes=50_000))
    assert code == 2
    assert f"free space. Finished cells ({kept} of 3) are kept" in log
    assert [is_whole(path) for path in Path("out/cells").iterdir()] == [True] * kept
    assert not Path("out/tables").exists()
    assert finish(start(config))[0] == 0
    assert len(bi.load_run("out").table) == sum(sizes)
