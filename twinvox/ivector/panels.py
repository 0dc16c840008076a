"""A UBM's components in panels of neighbours. One Gaussian for each panel then tells which panels a frame is near."""

from dataclasses import dataclass

import numpy as np

from twinvox.arrays import Array, compiled
from twinvox.ivector.ubm import Ubm
from twinvox.lanes import padded

PANEL = 16  # components
SEARCHED = 4 * PANEL  # scores that are compared with a bound at once
HALVING_PASSES, REGROUPINGS = 4, 6
LEAST_MARGIN, MARGIN_PER_LOSS = 4.0, 1.5  # nats; these lose under 0.5% of the posteriors of training readers
NEVER = -1e30  # the log density of an empty place in a panel


def _halved(means: Array, members: Array) -> list[Array]:
    """Again and again, between two centres as in k-means. Only the last panel is not full."""
    if len(members) <= PANEL:
        return [members]
    points, middle = means[members], -(-len(members) // PANEL) // 2 * PANEL
    order = np.argsort(points[:, points.var(axis=0).argmax()], kind="stable")
    for _ in range(HALVING_PASSES):
        apart = points[order[middle:]].mean(axis=0) - points[order[:middle]].mean(axis=0)
        order = np.argsort(points @ apart, kind="stable")
    return _halved(means, members[order[:middle]]) + _halved(means, members[order[middle:]])


@compiled
def _swap_for_better(fits: Array, panel_of: Array) -> None:
    """Each component changes places with the one that gains the two of them most. `fits` is (components, panels)."""
    for one in range(len(fits)):
        own, most, partner = panel_of[one], 1e-6, one
        for other in range(len(fits)):
            theirs = panel_of[other]
            if fits[one, theirs] > fits[one, own]:
                gain = fits[one, theirs] - fits[one, own] + fits[other, own] - fits[other, theirs]
                if gain > most:
                    most, partner = gain, other
        panel_of[one], panel_of[partner] = panel_of[partner], own


def _merged(ubm: Ubm, panel_of: Array) -> Ubm:
    """Each panel as the one Gaussian that has its moments."""
    shares = (panel_of == np.arange(panel_of.max() + 1)[:, None]) * ubm.weights
    return Ubm.of_moments(shares @ ubm.expected_powers)


def _grouped(ubm: Ubm) -> Array:
    """The panel of each component."""
    panel_of = np.empty(len(ubm.weights), int)
    panel_of[np.concatenate(_halved(ubm.means, np.arange(len(panel_of))))] = np.arange(len(panel_of)) // PANEL
    for _ in range(REGROUPINGS):
        _swap_for_better(ubm.expected_powers @ _merged(ubm, panel_of).coefficients, panel_of)
    return panel_of


def _filled_up(coefficients: Array, multiple: int) -> Array:
    wider = padded(coefficients, multiple)
    wider[0, coefficients.shape[1] :] = NEVER
    return wider


@dataclass(frozen=True)
class Panels:
    members: Array  # the components, panel after panel
    coefficients: Array  # theirs: (panels, powers, PANEL)
    outlines: Array  # those of the merged Gaussians: (powers, panels, up to a multiple of SEARCHED)
    margin: float  # nats by which an outline may understate its panel; the more, the more it loses on average

    @staticmethod
    def of(ubm: Ubm) -> "Panels":
        members = np.argsort(panel_of := _grouped(ubm), kind="stable")
        coefficients = _filled_up(ubm.coefficients[:, members], PANEL)
        by_panel = coefficients.reshape(len(coefficients), -1, PANEL).transpose(1, 0, 2).copy()
        outlines = _merged(ubm, panel_of).coefficients
        loss = ubm.weights @ np.vecdot(ubm.expected_powers, (ubm.coefficients - outlines[:, panel_of]).T)
        margin = LEAST_MARGIN + MARGIN_PER_LOSS * max(float(loss), 0)
        return Panels(members, by_panel, _filled_up(outlines, SEARCHED), margin)
