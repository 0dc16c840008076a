"""A verdict in words."""

import math

from twinvox.serving.verdict import Verdict, percent


def speech(seconds: float | None) -> str:
    return "unknown" if seconds is None or math.isnan(seconds) else f"{seconds:.1f} s"


def _odds(llr: float) -> str:
    ratio = math.exp(min(abs(llr), 30))
    times = "over a million" if ratio > 1e6 else f"{float(f'{ratio:.2g}'):,g}"
    return f"{times} to 1 {'for' if llr >= 0 else 'against'} the same speaker"


def explain(verdict: Verdict) -> list[str]:
    if verdict.false_accept_rate is not None:
        accepts = percent(verdict.false_accept_rate)
    else:
        accepts = f"below {percent(verdict.false_accept_below)}" if verdict.false_accept_below else "not measured"
    rejects = "not measured" if verdict.false_reject_rate is None else percent(verdict.false_reject_rate)
    return [
        f"  evidence  {_odds(verdict.llr)} (log ratio {verdict.llr:.2f}, threshold {verdict.threshold:.2f})",
        f"  speech    {speech(verdict.enrol_seconds)} enrolled, {speech(verdict.test_seconds)} tested",
        f"  expect    false accepts {accepts}, false rejects {rejects}, at this threshold and these durations",
    ]
