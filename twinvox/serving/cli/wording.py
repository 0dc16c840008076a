"""A verdict in words."""

import math

from twinvox.serving.verdict import Rule, Verdict, percent

WHOSE_VOICES = {"store": "the store's other speakers", "adapted": "the voices that the model was adapted to"}


def speech(seconds: float | None) -> str:
    return "unknown" if seconds is None or math.isnan(seconds) else f"{seconds:.1f} s"


def describe_rule(rule: Rule) -> str:
    if rule.threshold is not None:
        return f"a threshold of {rule.threshold:g}"
    if rule.false_accept_rate is not None:
        return f"a false-accept rate of {100 * rule.false_accept_rate:g}%"
    return f"a prior of {rule.prior:g}; a miss costs {rule.cost_miss:g} and a false accept {rule.cost_false_accept:g}"


def _odds(llr: float) -> str:
    ratio = math.exp(min(abs(llr), 30))
    times = "over a million" if ratio > 1e6 else f"{float(f'{ratio:.2g}'):,g}"
    return f"{times} to 1 {'for' if llr >= 0 else 'against'} the same speaker"


def _evidence(verdict: Verdict) -> str:
    figures = f"log ratio {verdict.llr:.2f}, threshold {verdict.threshold:.2f}"
    if verdict.decision == "unsure":  # odds would claim more than is known
        return f"{figures}; a shared room, noise or line could explain this much"
    return f"{_odds(verdict.llr)} ({figures})"


def _expectation(verdict: Verdict) -> str:
    if verdict.reference == "none":
        return "no error rate is known, as there are no local voices"
    if verdict.false_accept_rate is not None:
        accepts = percent(verdict.false_accept_rate)
    else:
        accepts = f"below {percent(verdict.false_accept_below)}" if verdict.false_accept_below else "not measured"
    rejects = "not measured" if verdict.false_reject_rate is None else percent(verdict.false_reject_rate)
    return f"false accepts {accepts}, false rejects {rejects}, going by {WHOSE_VOICES[verdict.reference]}"


def explain(verdict: Verdict) -> list[str]:
    return [
        f"  evidence  {_evidence(verdict)}",
        f"  speech    {speech(verdict.enrol_seconds)} enrolled, {speech(verdict.test_seconds)} tested",
        f"  expect    {_expectation(verdict)}",
    ]
