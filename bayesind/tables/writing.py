"""From a DataFrame to a file in which text stays text."""

from pathlib import Path
from typing import BinaryIO

import pandas as pd

from bayesind.errors import InputError
from bayesind.tables.files import FilePath, replacing

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384
# A spreadsheet runs a CSV cell that starts like this. Text that already has apostrophes in front
# gets one more, so that removing one always gives the original back.
FORMULA = r"'*[=+\-@\t\r]"


def check_table_path(path: FilePath) -> None:
    """Refuse a file name that says no format, before any work is done for it."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot tell the format of {path}. End it with {', '.join(SUFFIXES)}.")


def write_table(frame: pd.DataFrame, path: FilePath) -> None:
    """Write a table, with its index if that is named, in the format that the file's name says.

    The file is replaced whole or not at all. In CSV and TSV, text that a spreadsheet would run as
    a formula gets a leading apostrophe, which `read_table` removes.
    """
    check_table_path(path)
    suffix = Path(path).suffix.lower()
    with replacing(path) as scratch, scratch.open("wb") as stream:
        if suffix == ".parquet":
            _flat(frame).to_parquet(stream, index=False)
        elif suffix == ".xlsx":
            _write_sheet(_flat(frame), stream, path)
        else:
            write_csv(frame, stream, "\t" if suffix == ".tsv" else ",")


def write_csv(frame: pd.DataFrame, stream: BinaryIO, separator: str = ",") -> None:
    import pyarrow.csv

    flat = _flat(frame)
    table = pyarrow.table(
        [pyarrow.array(_guard(cells), from_pandas=True) for _, cells in flat.items()],
        names=_guard(flat.columns.to_series()).tolist(),
    )
    pyarrow.csv.write_csv(table, stream, pyarrow.csv.WriteOptions(delimiter=separator))


def unguard(cells: pd.Series) -> pd.Series:
    """Remove the apostrophe that `write_csv` put before a formula."""
    if not cells.str.startswith("'").any():
        return cells
    return cells.mask(cells.str.match(f"'{FORMULA}"), cells.str[1:])


def _guard(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return cells
    formulas = cells.str.match(FORMULA, na=False)
    return cells.mask(formulas, "'" + cells) if formulas.any() else cells


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with any named index as columns, and all but numbers and dates as text."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis(frame.columns.map(str).astype("str"), axis=1).infer_objects()
    for position, dtype in enumerate(frame.dtypes):
        if pd.api.types.is_object_dtype(dtype) or isinstance(dtype, pd.CategoricalDtype):
            frame.isetitem(position, frame.iloc[:, position].astype("str"))
    return frame


def _write_sheet(frame: pd.DataFrame, stream: BinaryIO, path: FilePath) -> None:
    from openpyxl.utils.exceptions import IllegalCharacterError

    if len(frame) > SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
        raise InputError(f"{path}: the table is too large for a sheet. Write .csv or .parquet.")
    try:
        with pd.ExcelWriter(stream, engine="openpyxl") as writer:
            frame.to_excel(writer, index=False)
            for row in writer.book.active.iter_rows():
                for cell in row:
                    if cell.data_type in ("f", "e"):  # openpyxl took text for a formula or error
                        cell.data_type = "s"
    except IllegalCharacterError:
        raise InputError(f"{path}: a sheet cannot hold control characters. Write .csv.") from None
