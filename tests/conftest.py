import contextlib
import os
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import jax
import pytest
from hypothesis import settings

import bayesind as bi
from bayesind.cli import main
from bayesind.datasets import sources
from bayesind.runner.jobs import JOBS
from tests.runner import toy

os.environ["MPLBACKEND"] = "agg"
os.environ["BAYESIND_CACHE"] = "off"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def public_data():
    """The folder of public data sets, which are not part of the project."""
    if not os.environ.get("BAYESIND_DATA"):
        pytest.skip("BAYESIND_DATA is not set")
    return Path(os.environ["BAYESIND_DATA"])


@pytest.fixture
def arviz():
    with warnings.catch_warnings(action="ignore"):  # it prints a notice on import
        import arviz

    return arviz


@pytest.fixture
def compilations():
    """`with compilations() as compiled:` lists the functions that XLA compiles inside."""

    @contextlib.contextmanager
    def counting():
        compiled = []

        def listen(event, duration, **details):
            if event == "/jax/core/compile/backend_compile_duration":
                compiled.append(details.get("fun_name"))

        jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            yield compiled
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)

    return counting


@pytest.fixture
def cli(monkeypatch, capfd):
    """Run the command line in this process, and give its exit code, stdout and stderr."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["bayesind", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(autouse=True)
def no_real_host(monkeypatch):
    """An address that no library can open, should a test's file ever be missing."""
    monkeypatch.setattr(sources, "HOST", "nowhere")


@pytest.fixture
def ran(monkeypatch, tmp_path):
    """Offer the model `toy`, work in an empty folder, and list the jobs that run."""
    monkeypatch.setitem(JOBS, "toy", "toy:ToyJob")
    monkeypatch.chdir(tmp_path)
    toy.RAN.clear()
    return toy.RAN


@pytest.fixture
def study(ran, tmp_path):
    """Write a toy config, and give its path."""

    def write(text, name="study.toml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f'model = "toy"\n{text}', encoding="utf-8")
        return path

    return write


@pytest.fixture
def run(study):
    """Run a toy config into `out`, without figures unless they are asked for."""

    def run_text(text, out="out", **options):
        return bi.run_config(study(text), out, **{"figures": False, **options})

    return run_text
