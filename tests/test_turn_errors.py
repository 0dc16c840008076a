"""DER and JER, against pyannote.metrics; and the command that prints them."""

import json

import numpy as np
import pytest
from helpers import twinvox, write
from hypothesis import given
from hypothesis import strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate, JaccardErrorRate

from twinvox import Turn, TurnErrors, turn_errors
from twinvox.io.rttm import read_rttm, rttm_lines

EVERYTHING = Timeline([Segment(0, 1000)])


@st.composite
def conversations(draw, fewest=0):
    """People overlap one another, but never themselves. They take many turns, so that no two mappings tie."""
    turns, rng = [], np.random.default_rng([fewest, draw(st.integers(0, 999))])
    for speaker in range(draw(st.integers(fewest, 4))):
        times = np.sort(rng.uniform(0, 200, 2 * rng.integers(6, 12))).tolist()
        turns += [Turn(f"s{speaker}", None, *span) for span in zip(times[::2], times[1::2], strict=True)]
    return turns


def annotation(turns):
    found = Annotation()
    for track, turn in enumerate(turns):
        found[Segment(turn.start, turn.end), track] = turn.speaker
    return found


@given(conversations(1), conversations(), st.sampled_from([0, 0.25, 1]), st.booleans())
def test_der_and_jer_equal_pyannotes(true, found, collar, skip_overlap):
    ours, pair = turn_errors(true, found, collar, skip_overlap), (annotation(true), annotation(found))
    der, jer = (  # its collar is the whole width
        metric(collar=2 * collar, skip_overlap=skip_overlap).compute_components(*pair, uem=EVERYTHING)
        for metric in (DiarizationErrorRate, JaccardErrorRate)
    )
    theirs = [der[name] for name in ("total", "missed detection", "false alarm", "confusion")]
    assert [ours.speech, ours.missed, ours.false_alarm, ours.confused] == pytest.approx(theirs, abs=1e-4)
    assert (ours.speakers, ours.jaccard) == pytest.approx((jer["speaker count"], jer["speaker error"]), abs=1e-4)


def test_a_speaker_who_is_listed_twice_at_once_counts_once_and_nothing_is_no_error():
    twice = [Turn("a", None, 0, 6), Turn("a", None, 4, 10)]
    assert turn_errors(twice, [Turn("x", None, 0, 10)], collar=0) == TurnErrors(speech=10, speakers=1)
    assert (turn_errors([], []).der, turn_errors([], twice).der) == (0, 1)


def test_rttm_that_we_write_reads_back_whatever_the_names(tmp_path):
    lines = rttm_lines("my\tcall", [Turn("Mary Ann", None, 0.07, 4.5), Turn("2", None, 4.5, 9)])
    assert [len(line.split()) for line in lines] == [10, 10]
    assert read_rttm([write(tmp_path, rttm=lines) / "rttm"]) == {
        "my_call": [Turn("Mary_Ann", None, 0.07, pytest.approx(4.5)), Turn("2", None, 4.5, 9)]
    }


def test_the_command_sums_recordings_counts_a_missing_one_as_missed_and_refuses_an_unknown_one(tmp_path):
    both = [Turn("a", None, 0, 10), Turn("b", None, 10, 20)]
    write(
        tmp_path,
        true=rttm_lines("one", both) + rttm_lines("two", both),
        found=rttm_lines("one", [Turn("x", None, 0, 20)]),
    )
    facts = json.loads(twinvox("der", tmp_path / "true", tmp_path / "found", "--collar", "0", "--json").stdout)
    assert (facts["der"], facts["jer"], facts["recordings"]["one"]["confused"]) == (0.75, 0.875, 10)
    assert "names 'two'" in twinvox("der", tmp_path / "found", tmp_path / "true", status=2).stderr
