"""Choosing what a person is shown of a run: short tables, figures and notes."""

from collections.abc import Mapping, Sequence

import pandas as pd

from bayesind.errors import InputError
from bayesind.runner.config.labels import Label, describe, select, with_labels
from bayesind.runner.config.study import Figure
from bayesind.runner.config.sweep import Plan
from bayesind.runner.job import Display, Draw, Tables, drawing
from bayesind.runner.store.cells import StoredCell, to_frame

MOST_CELLS_SUMMARISED, MOST_CELLS_DRAWN = 12, 4


def present(
    plan: Plan, stored: Sequence[StoredCell], tables: Tables, labels: pd.DataFrame
) -> tuple[Display, list[str]]:
    """Choose the short tables and figures of a run, and collect its notes.

    A sweep of a few cells shows the tables that each job's `display` chooses. A larger one shows
    the start of the full stacked tables. Figures that the config asks for replace those of the
    cells.
    """
    figures, notes = _asked_figures(plan.config.study.figure, tables)
    notes = _cell_notes(plan, stored) + notes
    if labels.columns.empty or plan.cells[0].job.shows_whole_sweep:
        display = plan.cells[0].job.display(tables)
        return Display(display.tables, {**figures, **display.figures}), notes
    summarised = len(stored) <= MOST_CELLS_SUMMARISED
    displays = [
        cell.job.display({name: to_frame(table) for name, table in kept.tables.items()})
        for cell, kept in zip(plan.cells, stored if summarised else stored[:1], strict=False)
    ]
    if not figures:
        drawn = displays if len(stored) <= MOST_CELLS_DRAWN else displays[:1]
        for cell, display in zip(plan.cells, drawn, strict=False):
            for caption, draw in display.figures.items():
                figures[f"{caption} ({describe(cell.labels)})"] = draw
    return Display(_stacked(displays, labels) if summarised else tables, figures), notes


def _stacked(displays: Sequence[Display], labels: pd.DataFrame) -> Tables:
    """Stack the cells' short tables that share a caption, with the cells' labels in front."""
    tables = {}
    for caption in dict.fromkeys(caption for shown in displays for caption in shown.tables):
        parts = [shown.tables[caption] for shown in displays if caption in shown.tables]
        named = any(name is not None for name in parts[0].index.names)
        rows = pd.concat(parts).reset_index(drop=not named, allow_duplicates=True)
        lengths = [len(shown.tables.get(caption, ())) for shown in displays]
        tables[caption] = with_labels(rows, labels, lengths)
    return tables


def _cell_notes(plan: Plan, stored: Sequence[StoredCell]) -> list[str]:
    """Each note once, with the cells that it is about. The rarest come first."""
    about: dict[str, list[Mapping[str, Label]]] = {}
    for cell, kept in zip(plan.cells, stored, strict=True):
        for note in dict.fromkeys(kept.record["notes"]):
            about.setdefault(note, []).append(cell.labels)
    notes = []
    for note, cells in sorted(about.items(), key=lambda pair: len(pair[1])):
        shared = {k: v for k, v in cells[0].items() if all(cell[k] == v for cell in cells)}
        which = f"{len(cells):,} of {len(stored):,} cells"
        which += f", with {describe(shared)}" if shared else ""
        notes.append(note if len(cells) == len(stored) else f"{note} ({which})")
    return notes


def _asked_figures(asked: Sequence[Figure], tables: Tables) -> tuple[dict[str, Draw], list[str]]:
    """The config's own figures by caption, and a note for each that has no rows to draw."""
    figures: dict[str, Draw] = {}
    notes = []
    for at, figure in enumerate(asked, 1):
        place, columns = f"figure[{at}]", [figure.x, figure.y, figure.by]
        rows = select(tables, figure.table, figure.where, columns, place)
        if rows[figure.y].dtype.kind not in "iufb":
            raise InputError(f"{place}: y must be a column of numbers, and {figure.y!r} is not.")
        caption = figure.title or f"{figure.y} against {figure.x}"
        if rows.empty:  # not an error, as an override may have taken the rows away
            notes.append(f"{place} is not drawn: no row has {describe(figure.where)}.")
        else:
            caption += f" ({at})" if caption in figures else ""
            plot = "sweeps:bars" if figure.kind == "bar" else "sweeps:lines"
            figures[caption] = drawing(plot, rows, *columns)
    return figures, notes
