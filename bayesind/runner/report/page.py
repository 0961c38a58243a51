"""A run as one web page that needs no other file, and runs no script."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bayesind.runner.config.labels import describe
from bayesind.runner.report.claims import claims_table
from bayesind.runner.report.excerpts import excerpt, left_out


def render_report(manifest: Mapping[str, Any], config: str, folder: Path) -> str:
    """The report's HTML, given the config's text and the folder that holds the saved figures."""
    import jinja2

    # PNG and not SVG: its size does not grow with the data, and it can hold no markup.
    images = {
        caption: base64.b64encode((folder / f"{stem}.png").read_bytes()).decode()
        for caption, stem in (manifest["figures"] or {}).items()
    }
    claims = None
    if manifest["claims"]:
        frame = claims_table(manifest["claims"])
        frame["reconstructed"] = frame["reconstructed"].map({True: "yes", False: ""})
        claims = excerpt(frame.loc[:, (frame != "").any()], rows=len(frame), letters=None)
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    engine = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = engine.from_string(source, {"left_out": left_out, "describe": describe})
    return template.render(run=manifest, config=config, images=images, claims=claims)
