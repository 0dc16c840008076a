"""From a likelihood ratio to a decision, with only those error rates that something supports."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from twinvox.errors import InputError
from twinvox.evaluation.metrics import Cost
from twinvox.evaluation.rates import Cell, Rates

DEFAULT_PRIOR = 0.05
Decision = Literal["accept", "reject", "unsure"]
Reference = Literal["store", "adapted", "none"]


class UnsupportedRateError(InputError):
    code = "unsupported_rate"


@dataclass(frozen=True)
class Rule:
    """A prior and two costs; or a false-accept rate; or a threshold on the log ratio. Rates are fractions."""

    prior: float = DEFAULT_PRIOR
    cost_miss: float = 1.0
    cost_false_accept: float = 1.0
    false_accept_rate: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if not (0 < self.prior < 1 and (self.false_accept_rate is None or 0 < self.false_accept_rate < 1)):
            raise InputError("a prior or a false-accept rate must lie between 0 and 1, as 0.01 or 1% does.")
        if not (0 < self.cost_miss < math.inf and 0 < self.cost_false_accept < math.inf):
            raise InputError("costs must be above 0.")
        if self.threshold is not None and not (math.isfinite(self.threshold) and self.false_accept_rate is None):
            raise InputError("a threshold must be a finite number, and takes no false-accept rate beside it.")


@dataclass(frozen=True)
class Verdict:
    accept: bool
    llr: float
    threshold: float  # from here up, it accepts
    enrol_seconds: float
    test_seconds: float
    false_accept_rate: float | None  # None where nothing supports one
    false_accept_below: float | None  # where only too few false accepts were seen: the lowest rate that is supported
    false_reject_rate: float | None
    system: str  # that the model holds
    decision: Decision
    reference: Reference  # whose voices the threshold rests on
    reject_below: float  # between this and the threshold, it is unsure


@dataclass(frozen=True)
class Finding:
    """What a trial showed, before any rule."""

    llr: float
    enrol_seconds: float
    test_seconds: float
    reference: Reference
    rates: Rates
    system: str
    anywhere: Callable[[float], float] | None = None  # raises a threshold to one that holds in an unknown place


def percent(rate: float) -> str:
    return f"{100 * rate:.2g}%" if rate < 0.1 else f"{100 * rate:.0f}%"


def _for_any(rate: float, enrolled: int) -> float:
    return 1 - (1 - rate) ** enrolled


def _threshold(rule: Rule, cell: Cell, enrolled: int) -> float:
    if rule.threshold is not None:
        return rule.threshold
    if rule.false_accept_rate is None:
        return Cost(rule.prior, rule.cost_miss, rule.cost_false_accept).threshold + math.log(enrolled)
    if rule.false_accept_rate < (lowest := _for_any(cell.lowest_supported, enrolled)):
        among = f" among {enrolled:,} speakers" if enrolled > 1 else ""
        mend = f"Ask for {percent(lowest * 1.05)} or more" if lowest < 0.5 else "Decide by --prior"
        raise UnsupportedRateError(
            f"this model's development data cannot support a false-accept rate of {percent(rule.false_accept_rate)}"
            f"{among} at these durations. {mend}, or run twinvox calibrate on more speakers."
        )
    return cell.threshold_for(1 - (1 - rule.false_accept_rate) ** (1 / enrolled))


def _rates_at(threshold: float, cell: Cell, rule: Rule, enrolled: int) -> tuple[float | None, ...]:
    """False accepts, or else a bound on them; and false rejects."""
    false_accept, miss = cell.at(threshold)
    false_reject, lowest = None if math.isnan(miss) else miss, _for_any(cell.lowest_supported, enrolled)
    if rule.false_accept_rate is not None or false_accept >= cell.lowest_supported:
        return _for_any(false_accept, enrolled), None, false_reject
    return None, lowest if lowest < 0.5 else None, false_reject


def judge(finding: Finding, rule: Rule, enrolled: int = 1) -> Verdict:
    """With several `enrolled`, the prior is shared among them, and a stranger has that many chances to be accepted."""
    seconds = finding.enrol_seconds, finding.test_seconds
    cell = finding.rates.nearest(*seconds)
    threshold = reject_below = _threshold(rule, cell, enrolled)
    if finding.anywhere and rule.threshold is None:
        threshold = finding.anywhere(reject_below)
    is_supported = finding.reference != "none" and finding.rates.covers(*seconds)
    false_accept, below, false_reject = _rates_at(threshold, cell, rule, enrolled) if is_supported else [None] * 3
    accept = bool(finding.llr >= threshold)
    return Verdict(
        accept=accept,
        llr=finding.llr,
        threshold=threshold,
        enrol_seconds=finding.enrol_seconds,
        test_seconds=finding.test_seconds,
        false_accept_rate=false_accept,
        false_accept_below=below,
        false_reject_rate=false_reject,
        system=finding.system,
        decision="accept" if accept else "reject" if finding.llr < reject_below else "unsure",
        reference=finding.reference,
        reject_below=reject_below,
    )
