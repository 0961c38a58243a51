"""Tables and cells as bytes.

Tables are kept in Arrow's file format, as CSV loses dtypes, and Parquet some of them.
"""

import itertools
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesind.runner.config.labels import with_labels
from bayesind.runner.job import Outcome
from bayesind.tables.files import replacing

RECORD, DRAWS = "record.json", "draws.nc"
POSTERIOR = "posterior"
"""The netCDF group in which ArviZ looks for draws."""
LARGE = 100_000
"""The number of rows from which compressing, on several threads, is worth starting."""


@dataclass(frozen=True)
class StoredCell:
    """A finished cell, as read from its file. Its draws are read only on request."""

    tables: Mapping[str, pa.Table]
    record: Mapping[str, Any]
    """Its notes, settings, times and environment."""
    has_draws: bool


def encode_table(frame: pd.DataFrame) -> pa.Buffer:
    """A table in Arrow's file format, with the metadata that `to_frame` needs to restore it."""
    columns = [cells for _, cells in frame.items()]
    # Arrow's names are text, and its types do not tell `Int64` from `int64`.
    names = frame.columns.tolist()
    pandas = {"names": names, "dtypes": [_dtype_name(cells.dtype) for cells in columns]}
    metadata = {"bayesind": json.dumps(pandas, default=str)}
    table = pa.table(list(map(_array, columns)), list(map(str, names)), metadata=metadata)
    options = pa.ipc.IpcWriteOptions(compression="lz4" if len(frame) >= LARGE else None)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema, options=options) as writer:
        writer.write_table(table)
        if frame.empty:  # categories are written with a batch, so one is needed
            arrays = [cells.combine_chunks() for cells in table.columns]
            writer.write_batch(pa.record_batch(arrays, schema=table.schema))
    return sink.getvalue()


def decode_table(content: bytes) -> pa.Table:
    return pa.ipc.open_file(content).read_all()


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Restore the column names and dtypes of the DataFrame that `encode_table` was given."""
    pandas = json.loads(table.schema.metadata[b"bayesind"])
    columns = {}
    for at, (cells, name) in enumerate(zip(table.columns, pandas["dtypes"], strict=True)):
        dtype = pd.api.types.pandas_dtype(name)
        if name == "object":
            columns[at] = pd.Series(cells.to_pylist(), dtype=object)
        elif hasattr(dtype, "__from_arrow__"):
            columns[at] = pd.Series(dtype.__from_arrow__(cells))
        else:
            columns[at] = cells.to_pandas()
    return pd.DataFrame(columns).set_axis(pandas["names"], axis=1)


def stack(cells: Sequence[StoredCell], labels: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Join the cells' tables that share a name, with the cells' labels as leading columns."""
    tables = {}
    for name in dict.fromkeys(name for cell in cells for name in cell.tables):
        parts = [cell.tables[name] for cell in cells if name in cell.tables]
        # Joining in Arrow avoids a DataFrame for each cell. Empty parts could change the dtypes.
        filled = [part for part in parts if len(part)] or parts[:1]
        alike = itertools.groupby(filled, lambda part: (part.schema, part.schema.metadata))
        frames = [to_frame(pa.concat_tables(group)) for _, group in alike]
        rows = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
        lengths = [len(cell.tables.get(name, ())) for cell in cells]
        tables[name] = with_labels(rows, labels, lengths)
    return tables


def write_cell(path: Path, outcome: Outcome, record: Mapping[str, Any]) -> None:
    """Store a cell as one zip file, so that a rename makes all of it appear at once."""
    record = {**record, "tables": list(outcome.tables), "notes": list(outcome.notes)}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(RECORD, json.dumps(record, default=str))
        for at, table in enumerate(outcome.tables.values()):
            archive.writestr(f"{at}.arrow", memoryview(encode_table(table)))
        if outcome.draws is not None:
            archive.writestr(DRAWS, outcome.draws.to_netcdf(engine="h5netcdf", group=POSTERIOR))


def is_whole(path: Path) -> bool:
    """Whether a cell is there and passes its checksums, which a power cut could upset."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile):
        return False


def read_cell(path: Path) -> StoredCell:
    with zipfile.ZipFile(path) as archive:
        record = json.loads(archive.read(RECORD))
        names = enumerate(record["tables"])
        tables = {name: decode_table(archive.read(f"{at}.arrow")) for at, name in names}
        return StoredCell(tables, record, DRAWS in archive.namelist())


def read_draws(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        return archive.read(DRAWS)


def _dtype_name(dtype: Any) -> str:
    """A name from which pandas makes the dtype again. NumPy's long names are slow to work out."""
    return dtype.str if isinstance(dtype, np.dtype) and dtype.kind != "O" else str(dtype)


def _array(cells: pd.Series) -> pa.Array:
    try:
        return pa.array(cells.values if cells.dtype.kind in "biuf" else cells, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # objects of several types
        return pa.array(cells.astype("str"))
