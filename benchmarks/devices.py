"""Large tables on one process, on two, and on a GPU. The first two cases need Linux."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time

import jax
import numpy as np

import bayesind as bi
from bayesind.compute.devices import core_count
from benchmarks.harness import DOCS, duration, markdown, measure, times, verdict
from benchmarks.induction import problems, table_peers
from benchmarks.induction.commands import seconds


def pairwise(n, negatives=0, **options):
    """A call that builds the prior and evaluates 10,000 arguments."""
    similarity, text = problems.similarity(n), problems.arguments(n, 10_000, 3, negatives)
    return lambda: bi.evaluate(bi.priors.pairwise(similarity, 4.0), text, **options).strength


def worker(n, negatives, repeats, core=None, cluster=None, sampling="weak"):
    """In a process of its own: the first call's time, the warm median, and the peak memory."""
    jax.config.update("jax_platforms", "cpu")
    if core is not None:
        os.sched_setaffinity(0, [core])
    if cluster:
        bi.join_cluster(*cluster)
    call, taken = pairwise(n, negatives, sampling=sampling), []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        total = call().sum()
        taken.append(time.perf_counter() - start)
    # getrusage would include the peak of the process that started this one.
    with open("/proc/self/status") as status:  # noqa: PTH123
        peak = int(status.read().split("VmHWM:")[1].split()[0]) / 1024
    print(json.dumps([taken[0], statistics.median(taken[1:] or taken), peak, total]))


def workers(*requests):
    command = [sys.executable, "-m", "benchmarks.devices"]
    started = [
        subprocess.Popen([*command, json.dumps(request)], cwd=DOCS.parent, stdout=subprocess.PIPE)
        for request in requests
    ]
    return [json.loads(process.communicate()[0]) for process in started]


def large():
    square = np.random.default_rng(0).random((4096, 4096))
    multiply_add = measure(lambda: square @ square).warm / 2**36
    rows = []
    # At 40 categories the one call is timed with its compilation.
    for n, negatives, sampling, repeats in [
        (24, 0, "weak", 9),
        (30, 0, "weak", 5),
        (32, 2, "weak", 3),
        (32, 0, "strong", 3),
        (36, 0, "weak", 3),
        (40, 0, "weak", 0),
    ]:
        ((cold, warm, peak, _),) = workers([n, negatives, repeats, None, None, sampling])
        cells = [duration(cold), duration(warm) if repeats else "", f"{peak:.0f} MiB"]
        rows.append([n, negatives, sampling, *cells, times(warm / 2**n / multiply_add)])
    header = ["categories", "negative premises", "sampling", "cold", "warm", "peak memory"]
    return markdown([*header, "as long as the matrix product"], rows)


def processes():
    cores = sorted(os.sched_getaffinity(0))[:2]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    apart = workers(*([34, 0, 3, core] for core in cores))
    joined = workers(*([34, 0, 3, core, [address, 2, i]] for i, core in enumerate(cores)))
    assert np.ptp([total for *_, total in apart + joined]) < 1e-9
    alone, shared = max(warm for _, warm, *_ in apart), max(warm for _, warm, *_ in joined)
    share = sum(1 / warm for _, warm, *_ in apart) ** -1 / shared
    row = [
        duration(alone),
        duration(shared),
        f"{share:.0%}",
        f"85%: {'met' if share >= 0.85 else '**missed**'}",
    ]
    return markdown(
        ["two at once, a batch each", "two sharing a batch", "throughput", "target"], [row]
    )


def profile():
    import matplotlib.pyplot as plt

    from bayesind.plots.style import STYLE
    from bayesind.runner.profiling.growth import display

    with tempfile.TemporaryDirectory() as folder:
        taken = seconds("-m", "bayesind", "profile", "quick", "--out", folder)
        run = bi.load_run(folder)
    assert (run.table["status"] == "ok").all()
    figures = display(run.tables).figures
    with plt.rc_context(STYLE):
        figure, axes = plt.subplots(-(-len(figures) // 4), 4, figsize=(11, 6.6))
        for ax, (title, draw) in zip(axes.flat, figures.items(), strict=False):
            draw(ax).set_title(title)
        for ax in axes.flat[len(figures) :]:
            ax.remove()
        figure.savefig(DOCS / "figures" / "profile.png", dpi=100)
    rows = [
        [
            f"{row.workload}, by {row.vary}",
            f"{row.size:,}",
            duration(row.seconds),
            f"{row.last_exponent:.2f}",
            f"{row.share_of_limit:.1%} of {row.bound}",
            f"{row.host_mib:,.0f} MiB",
        ]
        for row in run.tables["growth"].itertuples()
    ]
    header = ["series", "largest size", "warm", "exponent", "share of the limit", "peak memory"]
    return f"{markdown(header, rows)}\n\nIt took {duration(taken)}. {run.notes[0]}"


def gpu(device="gpu", n=30, largest=38):
    if jax.default_backend() != device:
        return "No GPU figure has been measured."
    ours, cpu = measure(pairwise(n, device=device)), measure(pairwise(n, device="cpu"))
    np.testing.assert_allclose(ours.answer, cpu.answer, rtol=1e-10)
    prior = bi.priors.pairwise(problems.similarity(n), 4.0)
    masks = problems.masks(problems.arguments(n, 10_000)[:20], n)
    with jax.enable_x64(True):
        weights = jax.numpy.exp(jax.jit(lambda prior: prior.blocks(n)(np.int32(0)))(prior))
        scan = measure(lambda: table_peers.scanned(weights, *masks))
    np.testing.assert_allclose(ours.answer[:20], scan.answer, rtol=1e-9)
    del weights
    rows = [[f"**bayesind**, {n} categories", duration(ours.warm), "", ""]]
    for name, warm, target in [
        (f"on this host's {core_count()} cores", cpu.warm, 50),
        ("jit/vmap scan", scan.warm * 500, 100),
    ]:
        rows.append(
            [name, duration(warm), times(warm / ours.warm), verdict(warm / ours.warm, target)]
        )
    warm = measure(pairwise(largest, device=device)).warm
    rows.append([f"**bayesind**, {largest} categories", duration(warm), "", "a minute"])
    return markdown(["", "warm", "warm ratio", "target"], rows)


CASES = {"large": large, "processes": processes, "profile": profile, "gpu": gpu}

if __name__ == "__main__":
    worker(*json.loads(sys.argv[1]))
