"""Reading the log weights of all 2^n hypotheses from a NumPy file."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bayesind.errors import InputError
from bayesind.induction.spaces.listing import check_table_size
from bayesind.induction.spaces.table.stored import MOST_STORED
from bayesind.tables.files import FilePath


def read_npz(path: FilePath) -> tuple[Sequence[str], np.ndarray]:
    try:  # an array is read only when it is asked for, so a table too large is never loaded
        with Path(path).expanduser().open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            categories = arrays["categories"].astype(str).tolist()
            check_table_size(np.size(categories), MOST_STORED)
            return categories, arrays["log_weights"]
    except InputError:
        raise
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} cannot be read as a table prior ({error}). Write it with "
            "np.savez(path, categories=list_of_names, log_weights=array)."
        ) from None
