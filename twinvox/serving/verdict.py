"""From a likelihood ratio to a decision, with the error rates that held-out speakers showed at that threshold."""

import math
from dataclasses import dataclass

from twinvox.errors import InputError
from twinvox.evaluation.metrics import Cost
from twinvox.evaluation.rates import Rates

DEFAULT_PRIOR = 0.05


@dataclass(frozen=True)
class Rule:
    """A prior and two costs, or else a false-accept rate. Rates and the prior are fractions."""

    prior: float = DEFAULT_PRIOR
    cost_miss: float = 1.0
    cost_false_accept: float = 1.0
    false_accept_rate: float | None = None

    def __post_init__(self) -> None:
        if not (0 < self.prior < 1 and (self.false_accept_rate is None or 0 < self.false_accept_rate < 1)):
            raise InputError("a prior or a false-accept rate must lie between 0 and 1, as 0.01 or 1% does.")
        if not (0 < self.cost_miss < math.inf and 0 < self.cost_false_accept < math.inf):
            raise InputError("costs must be above 0.")


@dataclass(frozen=True)
class Verdict:
    accept: bool
    llr: float
    threshold: float
    enrol_seconds: float
    test_seconds: float
    false_accept_rate: float | None  # None where the development data had too few false accepts to tell
    false_accept_below: float | None  # then: the lowest rate that it does support
    false_reject_rate: float | None  # None where it had no targets from another recording
    system: str  # that the model holds


def percent(rate: float) -> str:
    return f"{100 * rate:.2g}%" if rate < 0.1 else f"{100 * rate:.0f}%"


def judge(
    llr: float, enrol_seconds: float, test_seconds: float, rates: Rates, rule: Rule, enrolled: int = 1, system: str = ""
) -> Verdict:
    """With several `enrolled`, the prior is shared among them, and a stranger has that many chances to be accepted."""
    cell = rates.nearest(enrol_seconds, test_seconds)

    def for_all(rate: float) -> float:
        return 1 - (1 - rate) ** enrolled

    lowest = for_all(cell.lowest_supported)
    if rule.false_accept_rate is None:
        threshold = Cost(rule.prior, rule.cost_miss, rule.cost_false_accept).threshold + math.log(enrolled)
    elif rule.false_accept_rate < lowest:
        among = f" among {enrolled:,} speakers" if enrolled > 1 else ""
        mend = f"Ask for {percent(lowest * 1.05)} or more" if lowest < 0.5 else "Decide by --prior"
        raise InputError(
            f"this model's development data cannot support a false-accept rate of {percent(rule.false_accept_rate)}"
            f"{among} at these durations. {mend}, or run twinvox calibrate on more speakers."
        )
    else:
        threshold = cell.threshold_for(1 - (1 - rule.false_accept_rate) ** (1 / enrolled))
    false_accept, miss = cell.at(threshold)
    measured = rule.false_accept_rate is not None or false_accept >= cell.lowest_supported
    return Verdict(
        accept=bool(llr >= threshold),
        llr=llr,
        threshold=threshold,
        enrol_seconds=enrol_seconds,
        test_seconds=test_seconds,
        false_accept_rate=for_all(false_accept) if measured else None,
        false_accept_below=None if measured or lowest >= 0.5 else lowest,
        false_reject_rate=None if math.isnan(miss) else miss,
        system=system,
    )
