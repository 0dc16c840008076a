"""The report's figures. The leader is black; each other system has a colour and dashes, which tell in grey too."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twinvox.arrays import Array

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#777777")  # Okabe and Ito's
DASHES = ("-", "--", "-.", ":")
DET_TICKS = (0.1, 0.5, 2, 5, 10, 20, 40)
Rows = Sequence[Mapping[str, Any]]


def distinct(rows: Iterable[Mapping[str, Any]], column: str) -> list[Any]:
    return list(dict.fromkeys(row[column] for row in rows))


def style(name: str, names: Sequence[str], leader: str = "") -> dict[str, Any]:
    if name == leader:
        return {"color": "black", "linewidth": 2.2, "label": name}
    place = list(names).index(name)
    return {"color": COLOURS[place % len(COLOURS)], "linestyle": DASHES[place % len(DASHES)], "label": name}


def panels(count: int, width: float = 3.6, height: float = 3.5) -> tuple[Figure, list[Axes]]:
    columns = min(count, 4)
    rows = -(-count // columns)
    figure = Figure(figsize=(width * columns + 0.4, height * rows), layout="tight")
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e4e4e4", linewidth=0.6)
        panel.set_axisbelow(True)
    return figure, axes


def _probit(rates: Iterable[float]) -> Array:
    return np.array([NormalDist().inv_cdf(min(max(rate, 1e-6), 1 - 1e-6)) for rate in rates])


def det_curves(curves: Rows, leader: str) -> Figure:
    conditions, systems = distinct(curves, "condition"), distinct(curves, "system")
    figure, axes = panels(len(conditions))
    ticks, ends = _probit(np.divide(DET_TICKS, 100)), _probit([0.0005, 0.5])
    labels = [f"{tick:g}" for tick in DET_TICKS]
    for panel, condition in zip(axes, conditions, strict=True):
        panel.plot(ends, ends, color="#bbbbbb", linewidth=0.8)
        for curve in (curve for curve in curves if curve["condition"] == condition):
            panel.plot(
                _probit(curve["false_accept"]), _probit(curve["miss"]), **style(curve["system"], systems, leader)
            )
        panel.set(title=f"{condition} tests", xlabel="false accepts (%)", xticks=ticks, yticks=ticks)
        panel.set(xticklabels=labels, yticklabels=labels, xlim=ends, ylim=ends)
    axes[0].set_ylabel("false rejects (%)")
    axes[0].legend(fontsize=7, loc="lower left", ncols=1 + (len(systems) > 4))
    return figure


def score_distributions(curves: Rows, system: str) -> Figure:
    own = [curve for curve in curves if curve["system"] == system]
    figure, axes = panels(len(own), height=2.8)
    for panel, curve in zip(axes, own, strict=True):
        for name, label, colour in (
            ("nontargets", "different speakers", COLOURS[3]),
            ("targets", "same speaker", COLOURS[0]),
        ):
            panel.stairs(100 * np.array(curve[name]), curve["edges"], fill=True, alpha=0.55, color=colour, label=label)
        panel.set(
            title=f"{curve['condition']} tests", xlabel="log likelihood ratio" if curve["calibrated"] else "score"
        )
    axes[0].set_ylabel("share of trials (%)")
    axes[0].legend(fontsize=8)
    return figure


def eer_lines(panel: Axes, rows: Rows, across: str, by: str, order: Sequence[Any], leader: str = "") -> None:
    """One line for each value of `by`, with its intervals, over the values of `across`."""
    names = distinct(rows, by)
    for place, name in enumerate(names):
        own = sorted((row for row in rows if row[by] == name), key=lambda row: order.index(row[across]))
        x = np.array([order.index(row[across]) for row in own]) + 0.035 * (place - (len(names) - 1) / 2)
        eer, low, high = (np.array([float(row[column]) for row in own]) for column in ("eer", "eer_low", "eer_high"))
        look = style(name, names, leader)
        panel.plot(x, eer, marker="o", markersize=4, **look)
        panel.vlines(x, low, high, color=look["color"], alpha=0.35, linewidth=1.2)
    panel.set(xticks=range(len(order)), xticklabels=list(map(str, order)), ylabel="EER (%)", ylim=(0, None))
    panel.set_xlim(-0.4, len(order) - 0.6)
    panel.legend(fontsize=8, ncols=1 + (len(names) > 4))


def eer_by_duration(results: Rows, leader: str) -> Figure:
    figure, (panel,) = panels(1, width=6.4, height=3.8)
    order = sorted(distinct(results, "condition"), key=lambda name: float(name.replace("full", "infs")[:-1]))
    eer_lines(panel, results, "condition", "system", order, leader)
    panel.set_xlabel("test duration")
    return figure
