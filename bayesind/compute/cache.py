"""Keeping compiled kernels on disk between processes, with JAX's persistent compilation cache.

JAX's key covers its version and the processor's instruction set, so the nodes of a cluster can
share one folder.
"""

import contextlib
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from bayesind.errors import InputError

# JAX drops the kernels that were used longest ago to stay within this many bytes.
MOST_BYTES = 256 * 2**20
# How JAX's warnings begin when it cannot use an entry. It then compiles as if there were none.
FAILURES = ("Error reading persistent compilation", "Error writing persistent compilation")


def cache_compilations(folder: str | os.PathLike[str] | None = None) -> Path | None:
    """From now on, keep what JAX compiles, so that a later process need not compile it again.

    It applies to your own JAX code too. Commands do this by default.

    Args:
        folder: where to keep it. By default it is what `BAYESIND_CACHE` names, or else a folder in
            your own cache directory. Nothing is kept if that variable is `off`.

    Returns:
        The folder, or None if the default one cannot be used.
    """
    import platformdirs

    named = folder or os.environ.get("BAYESIND_CACHE")
    if not folder and str(named).lower() == "off":
        return None
    path = Path(named or platformdirs.user_cache_path("bayesind") / "compilations")
    path = path.expanduser().absolute()
    if problem := _why_unusable(path):
        if folder:
            raise InputError(f"Compilations cannot be kept in {path}: {problem}. Name another.")
        return None
    _configure(
        jax_compilation_cache_dir=str(path),
        jax_compilation_cache_max_size=MOST_BYTES,
        jax_persistent_cache_min_compile_time_secs=0.0,
    )
    _empty_on_failure(path)
    return path


def cache_for_a_command() -> None:
    """`cache_compilations`, unless the user has set up JAX's cache in their own way."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache_compilations()


def _why_unusable(path: Path) -> str:
    try:
        path.mkdir(0o700, parents=True, exist_ok=True)
        status = path.stat()
    except OSError as error:
        return str(error.strerror)
    # What is in the folder gets run, so nobody else may be able to put anything there.
    if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        return "other users can write to it"
    return "" if os.access(path, os.W_OK | os.X_OK) else "it cannot be written to"


def _configure(**settings: Any) -> None:
    """Some jobs never import JAX. If it comes later, it reads its settings from the environment."""
    if "jax" not in sys.modules:
        os.environ.update({name.upper(): str(value) for name, value in settings.items()})
        return
    import jax
    from jax.experimental.compilation_cache.compilation_cache import reset_cache

    for name, value in settings.items():
        jax.config.update(name, value)
    reset_cache()  # or else JAX remembers that its first compilation had no cache


def _empty_on_failure(path: Path) -> None:
    """JAX never replaces a damaged entry, and would warn of it at every run."""
    show = warnings.showwarning

    def empty_or_show(message: Warning | str, *details: Any, **more: Any) -> None:
        if not str(message).startswith(FAILURES):
            return show(message, *details, **more)
        with contextlib.suppress(OSError):
            for entry in [*path.glob("jit_*-cache"), *path.glob("jit_*-atime")]:
                entry.unlink(missing_ok=True)

    warnings.filterwarnings("always", "|".join(FAILURES))
    warnings.showwarning = empty_or_show  # type: ignore[assignment]
