"""Calls and RTTM files, and the turns that are made of them."""

import numpy as np
import pytest
import soundfile
from helpers import run, tool, utterances, write

from synthetic.voices import Voice
from twinvox.data.importing.turns import without_overlap
from twinvox.errors import InputError
from twinvox.io.rttm import Turn, read_rttm
from twinvox.io.tsv import read_tsv


def turns_of(folder, *lines):
    return read_rttm([write(folder, rttm=lines) / "rttm"])


@pytest.mark.parametrize("ending", ["", " <NA>", " <NA> <NA>", " 0.9", " 0.9 <NA>"])
@pytest.mark.parametrize("names", [("a", "b"), ("Speaker 1", "Speaker 2"), ("Mary Ann", "Mary Jo"), ("1", "2")])
def test_speakers_stay_apart_whatever_their_names_and_whatever_follows(tmp_path, names, ending):
    lines = [f"SPEAKER my call 1 {5 * n} 4.5 <NA> <NA> {name}{ending}" for n, name in enumerate(names)]
    found = turns_of(tmp_path, ";; a comment", "SPKR-INFO my_call 1 <NA> <NA> <NA> unknown a <NA>", *lines)
    assert found == {"my_call": [Turn(names[0], None, 0, 4.5), Turn(names[1], None, 5, 9.5)]}


@pytest.mark.parametrize(
    ("written", "meant"), [("11", [None] * 2), ("00", [None] * 2), ("21", [1, 0]), ("10", [1, 0]), ("BA", [1, 0])]
)
def test_only_an_rttm_with_several_channels_has_named_any(tmp_path, written, meant):
    lines = [f"SPEAKER c {channel} {n} 1 <NA> <NA> s{n} <NA> <NA>" for n, channel in enumerate(written)]
    assert [turn.channel for turn in turns_of(tmp_path, *lines)["c"]] == meant


@pytest.mark.parametrize(
    "line",
    [
        "SPEAKER c 1 0 1 <NA> <NA> <NA> <NA>",
        "SPEAKER c 1 0 -1 <NA> <NA> a",
        "SPEAKER c 1 0 1 a",
        "SPEAKR c 1 0 1 <NA> <NA> a",
        "SPEAKER c 1 0 1 <NA> <NA> a <NA>SPEAKER c 1 1 1 <NA> <NA> b <NA>",
    ],
)
def test_a_bad_rttm_line_is_named(tmp_path, line):
    with pytest.raises(InputError, match="line 2: write SPEAKER"):
        turns_of(tmp_path, "SPEAKER c 1 0 1 <NA> <NA> a", line)


@pytest.mark.parametrize("channel", [0, 1])
def test_a_diarizers_speaker_is_taken_from_the_channel_that_it_talks_on(tmp_path, channel):
    first, second = (np.append(Voice.draw(n).speak(3, n), np.zeros(48000)) for n in (0, 1))
    (tmp_path / "calls").mkdir()
    soundfile.write(tmp_path / "calls/c.wav", np.column_stack([np.roll(second, 48000), first]), 16000)
    write(tmp_path, rttm=[f"SPEAKER c {channel} {3 * n} 3 <NA> <NA> Speaker {n} <NA> <NA>" for n in (0, 1)])
    tool("import_calls", tmp_path / "calls", tmp_path / "out", "--rttm", tmp_path / "rttm")
    found = [(u.speaker, u.channel, u.start) for u in utterances(tmp_path / "out")]
    assert found == [("c-Speaker_0", 1, 0), ("c-Speaker_1", 0, 3)]


def test_overlap_crosstalk_and_ringing_stay_out_of_a_calls_turns(tmp_path):
    time = np.arange(24 * 8000) / 8000
    agent = Voice.draw(0).speak(24, 0, 8000) * ((time > 4) & (time < 16))
    customer = Voice.draw(1).speak(24, 1, 8000) * (time > 12)
    ringing = 0.1 * np.sin(2 * np.pi * 425 * time) * (time < 4) * (time % 2 < 1)
    call = np.column_stack([agent + 0.05 * customer, customer + 0.05 * agent + ringing])
    (tmp_path / "calls").mkdir()
    soundfile.write(tmp_path / "calls/c.wav", call + 1e-4 * np.random.default_rng(0).standard_normal(call.shape), 8000)
    soundfile.write(tmp_path / "calls/mono.wav", agent, 8000)
    assert (
        "--sample-rate 8000"
        in run("utils/import_calls.py", tmp_path / "calls", tmp_path / "out", "--customer-channel", "B").said
    )
    for channel, (first, last) in enumerate([(4, 12), (16, 24)]):
        turns = [u for u in utterances(tmp_path / "out") if u.channel == channel]
        assert all(first - 0.5 < u.start and u.end < last + 0.5 and u.agent == (channel == 0) for u in turns)
        assert sum(u.end - u.start for u in turns) > 6.5
    assert [row["why"] for row in read_tsv(tmp_path / "out/skipped.tsv")] == ["not two-channel"]


def test_a_diarizers_overlaps_are_left_out():
    turns = [Turn("a", 0, 0, 5), Turn("b", 0, 4, 9), Turn("b", 0, 8, 12), Turn("a", 0, 10, 11)]
    assert without_overlap(turns) == [Turn("a", 0, 0, 4), Turn("b", 0, 5, 10), Turn("b", 0, 11, 12)]
