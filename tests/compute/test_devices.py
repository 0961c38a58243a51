"""Choosing a device, and sharing work among devices and processes. Only loopback is used."""

import ipaddress
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import bayesind as bi
from bayesind.compute import cluster, devices
from tests.compute.sharded_answers import answers

ROOT = Path(__file__).parents[2]
COUNTS = ROOT / "experiments" / "kemp" / "marbles-uniform.csv"
TREE = "(a:1,b:1);"


@pytest.fixture(scope="module")
def alone():
    with devices.using("cpu:0"):
        return answers()


@pytest.fixture
def start():
    """Start Python processes on the CPU, and end any that outlive the test."""
    started = []

    def python(*words, cpus=1):
        environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(cpus)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", *map(str, words)]
        started.append(subprocess.Popen(command, cwd=ROOT, env=environment, **pipes))
        return started[-1]

    yield python
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def port():
    """A free loopback port. Gloo binds whatever the host's name resolves to, so that is checked."""
    try:
        addresses = {found[4][0] for found in socket.getaddrinfo(socket.gethostname(), None)}
    except OSError:
        addresses = set()
    if not addresses or not all(ipaddress.ip_address(at).is_loopback for at in addresses):
        pytest.skip("this host's name does not resolve to loopback")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def check(path, count, alone):
    saved = np.load(path)
    assert saved["devices"] == count
    for name, expected in alone.items():
        np.testing.assert_allclose(saved[name], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "count", [2, pytest.param(3, marks=pytest.mark.long), pytest.param(4, marks=pytest.mark.long)]
)
def test_several_devices_give_one_devices_answers(count, alone, start, tmp_path):
    process = start("tests.compute.sharded_answers", tmp_path / "a.npz", cpus=count)
    _, err = process.communicate(timeout=200)
    assert process.returncode == 0, err
    check(tmp_path / "a.npz", count, alone)


def test_two_processes_give_one_devices_answers(alone, start, port, tmp_path):
    pair = [start("tests.compute.sharded_answers", tmp_path / f"{i}.npz", port, i) for i in (0, 1)]
    for i, process in enumerate(pair):
        out, err = process.communicate(timeout=200)
        assert process.returncode == 0, err
        check(tmp_path / f"{i}.npz", 2, alone)
        assert out.count("The processes were given different inputs") == 2 and "Gloo" not in out


def run_pair(start, port, tmp_path, couplings):
    (tmp_path / "study.toml").write_text(
        f'model = "induction"\narguments = ["cow -> horse"]\nsweep.prior.coupling = {couplings}\n'
        f"prior = {{ kind = 'pairwise', similarity = '{bi.examples.mammal_similarity}' }}"
    )
    words = "bayesind", "run", tmp_path / "study.toml", "--no-figures", "--processes", 2
    words += "--coordinator", f"127.0.0.1:{port}"
    return [start(*words, "--process", i, "--out", tmp_path / f"out{i}") for i in (0, 1)]


def busy_pair(start, port, tmp_path):
    """Two processes in the middle of a sweep, and the cells that they have finished."""
    pair = run_pair(start, port, tmp_path, list(range(3000)))
    deadline = time.monotonic() + 200
    while len(finished := list(tmp_path.glob("out0/cells/[!.]*.zip"))) < 3:
        assert time.monotonic() < deadline and pair[0].poll() is None
        time.sleep(0.02)
    return pair, finished


@pytest.mark.skipif(signal.getsignal(signal.SIGINT) == signal.SIG_IGN, reason="Ctrl-C is ignored")
def test_ctrl_c_in_one_process_ends_both(start, port, tmp_path):
    pair, _ = busy_pair(start, port, tmp_path)
    pair[0].send_signal(signal.SIGINT)
    assert pair[0].wait(timeout=cluster.HEARTBEAT_SECONDS) == 130
    assert pair[1].wait(timeout=2 * cluster.HEARTBEAT_SECONDS) != 0
    assert "are kept" in pair[0].stderr.read()


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_process_ends_the_other_and_loses_nothing(victim, start, port, tmp_path):
    pair, finished = busy_pair(start, port, tmp_path)
    pair[victim].kill()
    assert pair[1 - victim].wait(timeout=2 * cluster.HEARTBEAT_SECONDS) != 0
    kept = {path: path.stat().st_mtime_ns for path in finished}

    resumed = run_pair(start, port, tmp_path, [0, 1, 2, 3.5] if victim else [0, 1, 2])
    outputs = [process.communicate(timeout=200) for process in resumed]
    assert [process.returncode for process in resumed] == [0, 0], outputs
    assert "horse" in outputs[0][0] and "Gloo" not in outputs[0][0] and not outputs[1][0]
    assert kept == {path: path.stat().st_mtime_ns for path in finished}
    assert not (tmp_path / "out1").exists()
    for _, row in bi.load_run(tmp_path / "out0").table.iterrows():
        prior = bi.priors.pairwise(bi.examples.mammal_similarity, row["prior.coupling"])
        assert row.strength == pytest.approx(
            bi.evaluate(prior, ["cow -> horse"]).strength[0], abs=1e-12
        )


@pytest.fixture
def joins(monkeypatch):
    """The options of each call that would have joined a cluster."""
    calls = []
    monkeypatch.setattr(sys, "excepthook", lambda *_: None)
    monkeypatch.setattr(jax.config, "update", lambda name, value: calls.append({name: value}))
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **options: calls.append(options))
    monkeypatch.setattr(cluster, "from_all", lambda _: None)
    return calls


def test_nothing_is_detected_or_opened_unless_it_is_named(joins):
    with pytest.raises(bi.InputError, match="Give the coordinator"):
        bi.join_cluster()
    bi.join_cluster("127.0.0.1:1234", 2, 1)
    options = joins[-1]
    assert options["cluster_detection_method"] == "deactivate"
    assert options["coordinator_bind_address"] == "127.0.0.1:1234"


def test_a_joined_process_ends_on_sigterm_and_on_an_uncaught_error(joins, monkeypatch):
    monkeypatch.setattr(os, "_exit", sys.exit)
    bi.join_cluster("127.0.0.1:1234", 2, 1)
    assert joins[0] == {"jax_enable_preemption_service": False}
    with pytest.raises(SystemExit, match="1"):
        sys.excepthook(ValueError, ValueError(), None)


@pytest.mark.parametrize("named", [True, False])
def test_a_launchers_first_process_checks_its_port_too(named, tmp_path):
    (tmp_path / "c.toml").write_text('model = "curve-simulation"')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        slurm = {
            "JOB_ID": "1",
            "STEP_NODELIST": "127.0.0.1",
            "NTASKS": "2",
            "PROCID": "0",
            "LOCALID": "0",
        }
        variables = {f"SLURM_{key}": value for key, value in slurm.items()}
        words = ["run", tmp_path / "c.toml", "--cluster", "slurm"]
        words += ["--coordinator", f"127.0.0.1:{port}"] * named
        result = subprocess.run(
            [sys.executable, "-m", "bayesind", *words],
            env=os.environ | variables | {"JAX_COORDINATOR_PORT": port},
            capture_output=True,
            text=True,
            timeout=60,
        )
    assert result.returncode == 2
    assert f"Process 0 cannot listen on 127.0.0.1:{port}" in result.stderr


def test_an_unusable_address_is_refused_before_jax_can_crash(joins):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port, message in [(taken.getsockname()[1], "a free port"), (70000, "host:port")]:
            with pytest.raises(bi.InputError, match=message):
                bi.join_cluster(f"127.0.0.1:{port}", 2, 0)
    assert not joins


CALLS = {
    "evaluate": lambda **device: bi.evaluate(bi.priors.tree(TREE), ["a -> b"], **device).strength,
    "posterior": lambda **device: bi.posterior(bi.priors.tree(TREE), "a", **device).categories,
    "curve": lambda **device: bi.fit_curve(range(5), [1, 3, 2, 5, 7], **device).table.sse,
    "curves": lambda **device: bi.fit_curves(range(5), [[1, 3, 2, 5, 7]], **device).sse,
    "overhypothesis": lambda **device: bi.fit_overhypothesis(COUNTS, **device).alpha,
    "kinds": lambda **device: bi.fit_kinds(bi.read_table(COUNTS)[:4], **device).coassignment,
}


@pytest.mark.parametrize("call", CALLS)
def test_a_device_is_used_or_refused(call):
    np.testing.assert_allclose(CALLS[call](device="cpu"), CALLS[call](), rtol=1e-9)
    for wrong, message in [
        ("cpu:99", "no device"),
        ("cuda", "Use 'cpu', 'gpu'"),
        ("gpu:99", "GPU|no device"),
    ]:
        with pytest.raises(bi.InputError, match=message):
            CALLS[call](device=wrong)


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_a_missing_gpu_is_an_error_and_not_a_cpu_run(cli, tmp_path):
    for words in (
        ["evaluate", "a -> b", "--prior", "tree", "--data", TREE, "--device", "gpu"],
        ["overhypothesis", COUNTS, "--device", "gpu"],
        ["run", ROOT / "configs" / "quickstart.toml", "--set", "device=gpu"],
        ["profile", "quick", "--device", "gpu"],
    ):
        done = cli(*words, "--out", tmp_path / "out")
        assert done.code == 2 and "finds no GPU" in done.err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(("gibibytes", "bits"), [(0.1, 18), (6, 21), (60, 24), (600, 24)])
def test_pieces_follow_an_accelerators_memory(monkeypatch, gibibytes, bits):
    card = SimpleNamespace(
        platform="gpu", memory_stats=lambda: {"bytes_limit": int(gibibytes * 2**30)}
    )
    larger = SimpleNamespace(platform="gpu", memory_stats=lambda: {"bytes_limit": 2**40})
    monkeypatch.setattr(devices, "local_devices", lambda: [larger, card])
    assert devices.piece_bits() == bits


def test_an_accelerators_piece_sizes_give_the_same_answers(monkeypatch, alone):
    monkeypatch.setattr(devices, "piece_bits", lambda: 21)
    for name, values in answers().items():
        np.testing.assert_allclose(values, alone[name], rtol=0, atol=1e-12)
