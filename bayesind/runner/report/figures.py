"""Saving a run's figures."""

import io
import warnings
from pathlib import Path

from bayesind.runner.job import Draw

NOT_IN_XML = bytes(set(range(32)) - set(b"\t\n\r"))


def save_figure(draw: Draw, stem: Path) -> None:
    """Draw once, and save as PNG and as SVG."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    from bayesind.plots.style import STYLE

    stem.parent.mkdir(exist_ok=True)
    # A fixed salt and no date make the same figure the same bytes.
    with mpl.rc_context({**STYLE, "svg.hashsalt": "bayesind"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # it is drawn as a box
        figure = Figure()
        draw(figure.subplots())
        # Left to `savefig`, the layout would cost a further drawing for each format.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        with mpl.rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)
            figure.savefig(f"{stem}.png")
            figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    # matplotlib copies each label into a comment, and XML allows no control character there.
    Path(f"{stem}.svg").write_bytes(svg.getvalue().translate(None, NOT_IN_XML))
