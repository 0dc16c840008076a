"""report.html: one offline page."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from twinvox.evaluation.pages import render

ROWS_SHOWN = 200
TEMPLATE = Path(__file__).with_suffix(".html")


@dataclass
class Section:
    title: str
    text: Sequence[str] = ()
    figure: Figure | None = None
    rows: Sequence[Mapping[str, object]] = field(default_factory=list)
    name: str = ""  # of its figure in figures/
    folded: bool = False


def _draw(figure: Figure, pdf: Path) -> str:
    pdf.parent.mkdir(exist_ok=True)
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "twinvox"}):  # fonts that publishers accept
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # the first drawing has placed everything
        figure.savefig(pdf, metadata={"CreationDate": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def write_report(
    folder: Path, title: str, answer: Sequence[str], warnings: Sequence[str], sections: Sequence[Section]
) -> None:
    """Also writes each figure to figures/NAME.pdf."""
    images = {s.name: _draw(s.figure, folder / "figures" / f"{s.name}.pdf") for s in sections if s.figure}
    page = render(
        TEMPLATE, title=title, answer=answer, warnings=warnings, sections=sections, images=images, shown=ROWS_SHOWN
    )
    (folder / "report.html").write_text(page, encoding="utf-8", errors="backslashreplace")
