"""What a Kaldi directory with no utt2conv still tells of where its utterances come from.

Two utterances of one recording session make a target trial that flatters, and two with the same audio a false one.
"""

import re

from twinvox.io.tables import Tables, recording_of

# What Kaldi's augmentation scripts, and utils/export_cuts.py, add to the id of the utterance that they copy.
_COPY = re.compile(r"(.+)-(?:reverb\d*|noise|music|babble|\d+(?:\.\d+)?s)")
_VOXCELEB = re.compile(r"(?P<video>(?P<speaker>.+)[-/][\w-]{11})[-/]\d{5}(?:\d\d)?(?:\.\w+)?(?:-[a-z]+)?")


def original_of(tables: Tables, utterance: str) -> str:
    """The utterance that this one was made from, or else "". Kaldi's utt2uniq lists those."""
    if original := tables.get("utt2uniq", {}).get(utterance):
        return "" if original == utterance else original
    copy = _COPY.fullmatch(utterance)
    return copy[1] if copy and tables["utt2spk"].get(copy[1]) == tables["utt2spk"][utterance] else ""


def implied_conversation(tables: Tables, utterance: str, speaker: str) -> str:
    """The file of its recording's channels, or the video in a VoxCeleb id, or else the recording itself."""
    recording = recording_of(tables, utterance)
    if call := tables.get("reco2file_and_channel", {}).get(recording, "").rpartition(" ")[0]:
        return call.replace(" ", "_")
    named = _VOXCELEB.fullmatch(recording)
    return named["video"] if named and named["speaker"].lower() == speaker.lower() else recording
