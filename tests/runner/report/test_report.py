import csv
import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import bayesind as bi
from bayesind.runner.report.excerpts import as_text, excerpt

NAMES = ["<script>alert(1)</script>", "=1+1", "$a^$ {{ 7 * 7 }}", "_NA", "007", "牛\x1b[2J"]
FIGURE = "[[figure]]\ntable = 'values'\nx = 'rate'\ny = 'value'\n"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def test_users_text_stays_text_everywhere(run):
    done = run(
        f"title = '</title><script>'\nquestion = '<b>Why?'\nnames = {json.dumps(NAMES)}\n"
        f"sweep.rate = [1, 2]\n[cases.'=<script>']\n{FIGURE}by = 'name'\ntitle = '\"><script>'",
        figures=True,
    )
    page = Page(Path("out/report.html").read_text(encoding="utf-8"))
    assert not {"script", "b", "link"} & {tag for tag, _ in page.tags}
    assert {*NAMES[:5], "<b>Why?", "=<script>"} <= set(page.texts)
    sources = [
        value for _, tag in page.tags for key, value in tag.items() if key in ("src", "href")
    ]
    assert [source[:22] for source in sources] == ["data:image/png;base64,"]
    with Path("out/tables/values.csv").open(encoding="utf-8") as stream:
        cells = [cell for row in csv.reader(stream) for cell in row]
    assert "'=1+1" in cells
    assert not any(cell.startswith("=") for cell in cells)
    assert done.table["name"].tolist() == NAMES * 2
    assert "\x1b" not in repr(done)
    assert [tag for tag, _ in Page(done._repr_html_()).tags] == ["iframe"]
    drawing = ElementTree.parse("out/figures/script.svg")
    assert not [node for node in drawing.iter() if node.tag.endswith("script")]


def test_a_large_table_is_shown_in_part_and_says_so(run):
    done = run("names.size = 5000")
    assert "The first 100 of 5,000 rows." in Path("out/report.html").read_text()
    assert repr(done).endswith("The first 50 of 5,000 rows.")


def test_a_small_sweep_draws_each_cell_and_a_large_one_its_first(run):
    assert run("names.size = 2\nsweep.seed = [0, 1]").manifest["figures"] is None
    small = run("names.size = 2\nsweep.seed = [0, 1]", figures=True)
    assert list(small.manifest["figures"]) == ["Each value (seed = 0)", "Each value (seed = 1)"]
    assert small.manifest["summary"]["The values"]["columns"] == ["seed", "name", "value"]
    large = run(f"names.size = 2\nsweep.seed = {list(range(20))}", figures=True)
    assert len(list(Path("out/figures").iterdir())) == 2
    assert list(large.manifest["summary"]) == ["values", "totals"]


def test_a_figures_wrong_column_is_named_and_costs_no_work(run, ran):
    text = f"names.size = 2\nsweep.rate = [1, 2]\n{FIGURE}"
    with pytest.raises(
        bi.InputError, match=r"figure\[1\]: .* no column 'nam'. Did you mean 'name'"
    ):
        run(text + "by = 'nam'")
    assert "no row has rate = 9" in run(text + "where.rate = 9").notes[-1]
    assert len(ran) == 2


def test_claims_stand_beside_the_computed_values(run):
    claims = [
        "where = {rate = 1, spread = 0.5}\nstated = 0.64\ntolerance = 0.005",
        "where = {rate = 2, spread = 'wide'}\nabove.rate = 1\nreconstructed = true",
        "where = {rate = 1, spread = 'wide'}\nstated = 0.7\ntolerance = 0.005\ndiffers = 'Why.'",
        "where = {rate = 1, spread = 'wide'}\nabove.spread = 0.5",
        "where.rate = 1\nstated = 0.64\ntolerance = 1\ndiffers = 'Why.'",
    ]
    head = "[[claim]]\nsays = 'So it is.'\ntable = 'totals'\ncolumn = 'total'\n"
    sweep = "names.size = 1\nsweep = {rate = [1, 2], spread = ['wide', 0.5]}\n"
    checked = run(sweep + "\n".join(head + claim for claim in claims)).claims
    assert checked["verdict"].tolist() == ["agrees", "agrees", "differs", "fails", "fails"]
    assert checked["computed"][0] == pytest.approx(0.6369616873)
    assert checked["reconstructed"].tolist() == [False, True, False, False, False]
    assert checked["remark"][4].startswith("2 rows have")
    assert "So it is." in Path("out/report.html").read_text()
    assert "NaN" not in Path("out/manifest.json").read_text()


def test_numbers_are_rounded_without_becoming_zero_or_losing_their_whole_part():
    frame = pd.DataFrame({"p": [0.123456, 3e-30, None], "x": [4e9 + 1, 2019.5, 0]})
    assert excerpt(frame)["rows"] == [
        ["0.1235", "4000000001.0"],
        ["3.00e-30", "2019.5"],
        ["", "0.0"],
    ]


def test_a_wide_table_goes_on_below_in_a_narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    frame = pd.DataFrame([{"name": "cow"} | {f"column {at}": at + 0.5 for at in range(8)}])
    text = as_text({"Wide": excerpt(frame)})
    assert max(map(len, text.splitlines())) <= 40
    assert all(f"{at}.5" in text for at in range(8))
    assert text.count("cow") == 3
