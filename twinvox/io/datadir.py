"""A Kaldi data directory as a list of checked utterances."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from twinvox.errors import Faults, InputError
from twinvox.io import ark
from twinvox.io.origins import implied_conversation, original_of
from twinvox.io.tables import USED, Tables, in_order, read_tables
from twinvox.io.text import as_on_disk, parse_number
from twinvox.progress import counted
from twinvox.workflow.digests import RECENT_FILES
from twinvox.workflow.on_disk import DiskDict

SEXES = {"m": "m", "male": "m", "f": "f", "female": "f"}
CHANNELS = {"a": 0, "b": 1, "left": 0, "right": 1, "l": 0, "r": 1} | {str(n + 1): n for n in range(16)}


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    speaker: str
    recording: str
    conversation: str
    entry: str  # of wav.scp, or of the scp of ready features or vectors, or FILE.npz:ID
    folder: str  # where a relative path, or a command, in `entry` starts
    channel: int | None = None  # from 0
    start: float = 0.0
    end: float | None = None
    seconds: float | None = None  # from utt2dur
    sex: str = ""
    corpus: str = ""
    agent: bool = False
    person: str = ""  # from model2spk, where several models are one person
    vad: str = ""  # the entry of a given vad.scp
    original: str = ""  # the utterance that it is a cut or a noisy copy of
    digest: str = ""  # of what its recording holds, once stage 0 has read that

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Several times quicker than a dataclass's own pickling."""
        return Utterance, _values(self)

    def as_row(self) -> dict[str, Any]:
        return dict(zip(_FIELDS, _values(self), strict=True))

    def as_file(self, name: str, path: Path, seconds: float) -> "Utterance":
        """The same labels, on a mono file that holds nothing else."""
        return replace(self, id=name, recording=name, entry=str(path), channel=None, start=0, end=None, seconds=seconds)


_FIELDS = [field.name for field in fields(Utterance)]
_values = attrgetter(*_FIELDS)


def parse_channel(text: str) -> int:
    """A or B, left or right, or a number from 1. Raises ValueError."""
    if text.lower() not in CHANNELS:
        raise ValueError(f"'{text}' is not a channel. Write A or B, or count from 1")
    return CHANNELS[text.lower()]


def _segment_channel(text: str) -> int:
    """Kaldi's optional fifth column counts from 0."""
    return int(text) if text.isdecimal() else parse_channel(text)


def _segment(text: str) -> tuple[str, float, float | None, int | None]:
    try:
        recording, start_text, end_text, *rest = text.split()
        start, end = parse_number(start_text), parse_number(end_text)
        channel = _segment_channel(" ".join(rest)) if rest else None
    except ValueError:
        raise ValueError(f"segments has '{text}'. Write: utterance recording start end [channel, from 0]") from None
    if start < 0 or (end != -1 and end <= start):
        raise ValueError(f"its segment runs from {start:g} to {end:g} s. Give 0 <= start < end, or -1 as the end")
    return recording, start, None if end == -1 else end, channel


def _utterance(
    key: str, speaker: str, folder: Path, tables: Tables, content: str, vad: str | None, base: Path
) -> Utterance:
    """Raises ValueError with the cause and the mend."""

    def look_up(name: str, key: str) -> str:
        if (value := tables[name].get(key)) is None:
            raise ValueError(f"'{key}' is not in {name}. Add it, or run utils/fix_data_dir.py")
        return value

    if " " in speaker:
        raise ValueError(f"utt2spk gives it the speaker '{speaker}'. An id cannot hold spaces")
    recording, start, end, channel = (
        _segment(look_up("segments", key)) if "segments" in tables else (key, 0, None, None)
    )
    if channel is None and (side := tables.get("reco2file_and_channel", {}).get(recording)):
        channel = parse_channel(side.rpartition(" ")[2])
    sex = tables.get("spk2gender", {}).get(speaker, "")
    if sex and sex.lower() not in SEXES:
        raise ValueError(f"spk2gender gives '{speaker}' the sex '{sex}'. Write m or f, or leave the speaker out")
    try:
        seconds = parse_number(text) if (text := tables.get("utt2dur", {}).get(key)) else None
    except ValueError:
        raise ValueError(f"utt2dur has '{text}'. Write a number of seconds") from None
    original = original_of(tables, key)
    if "utt2conv" in tables:
        conversation = look_up("utt2conv", key).replace(" ", "_")
    else:
        conversation = implied_conversation(tables, original or key, speaker)
    if content.endswith(".npz"):
        entry = f"{folder / content}:{key}"
    elif content == "wav.scp":
        entry = as_on_disk(base, look_up(content, recording))
    else:
        entry = look_up(content, key)
    return Utterance(
        id=key,
        speaker=speaker,
        recording=recording,
        conversation=conversation,
        entry=entry,
        folder=str(base),
        channel=channel,
        start=start,
        end=end,
        seconds=seconds,
        sex=SEXES.get(sex.lower(), ""),
        corpus=tables.get("spk2corpus", {}).get(speaker, ""),
        agent=tables.get("spk2role", {}).get(speaker, "").lower() == "agent",
        person=tables.get("model2spk", {}).get(speaker, ""),
        vad=look_up(vad, key) if vad else "",
        original=original,
    )


def npz_member(utterance: Utterance) -> tuple[str, str]:
    """The file, and the name of the array in it."""
    stem, _, name = utterance.entry.rpartition(".npz:")
    return f"{stem}.npz", name


def place_in_archive(utterance: Utterance, content: str) -> str:
    """For ready features or vectors: its entry, less the name of the file."""
    if content.endswith(".npz"):
        return npz_member(utterance)[1]
    return utterance.entry.removeprefix(ark.archive_of(utterance.entry))


def files_of(utterance: Utterance, content: str) -> list[str]:
    """The files that its entries name outright; a command names none."""
    entries = [ark.archive_of(utterance.vad)] if utterance.vad else []
    if not utterance.entry.endswith("|"):
        archive = npz_member(utterance)[0] if content.endswith(".npz") else ark.archive_of(utterance.entry)
        entries.append(utterance.entry if content == "wav.scp" else archive)
    return [os.path.join(utterance.folder, entry) for entry in entries]


def unmatched_tables(folder: Path, tables: Tables) -> Iterator[str]:
    """A table may leave some out, but one that matches nothing has its ids spelled another way."""
    utt2spk = tables["utt2spk"]
    recordings = (line.split()[0] for line in tables["segments"].values()) if "segments" in tables else utt2spk
    speakers = utt2spk.values()
    for name, kind, ids in (
        ("spk2gender", "speaker", speakers),
        ("spk2corpus", "speaker", speakers),
        ("utt2dur", "utterance", utt2spk),
        ("reco2file_and_channel", "recording", recordings),
    ):
        if (table := tables.get(name)) and not any(key in table for key in ids):
            yield (
                f"{folder}/{name} names no {kind} of this directory; it has '{next(iter(table))}', for one. "
                "Spell the ids as the other lists do, or remove the file."
            )


def check_utterances(
    folder: Path, tables: Tables, content: str, vad: str | None, base: Path, faults: Faults
) -> Iterator[Utterance]:
    """The utterances that have no fault, in C order."""
    exists, missing = functools.lru_cache(RECENT_FILES)(os.path.isfile), set()
    for key, speaker in counted(in_order(tables["utt2spk"]), f"checking {folder.name}"):
        try:
            utterance = _utterance(key, speaker, folder, tables, content, vad, base)
        except ValueError as error:
            faults.append(f"{folder}, utterance '{key}': {error}.")
            continue
        absent = [file for file in files_of(utterance, content) if not exists(file)]
        for file in (file for file in absent if file not in missing):
            missing.add(file)
            faults.append(f"{folder}, utterance '{key}': there is no file {file}. Mend its path in {content}.")
        if not absent:
            yield utterance
    listing = "segments" if content == "wav.scp" and "segments" in tables else content
    if listing in ("wav.scp", "segments"):  # a table of vectors may serve several directories
        for key in (key for key, _ in in_order(tables[listing]) if key not in tables["utt2spk"]):
            faults.append(
                f"{folder}: '{key}' is in {listing} but not in utt2spk. Add it, or run utils/fix_data_dir.py."
            )
    faults += unmatched_tables(folder, tables)


def each_utterance(
    folder: Path, faults: Faults, base: Path, content: str = "wav.scp", vad: str | None = None
) -> Iterator[Utterance]:
    """`content` is the table of audio, features or vectors; relative paths in it start from `base`."""
    known, needed = len(faults), [name for name in (content, vad) if name]
    names = {*USED, *(name for name in needed if not name.endswith(".npz"))}
    if content.endswith(".npy"):
        raise InputError(f"{content} is one matrix, with no ids. utils/import_matrix.py makes directories from it.")
    tables = read_tables(folder, names, faults, kind=DiskDict)
    if not tables["utt2spk"]:
        if len(faults) == known:
            faults.append(f"{folder}/utt2spk is empty. Give it a line for each utterance: its id, then its speaker's.")
    elif missing := [name for name in needed if not (folder / name).is_file()]:
        faults.append(f"{folder} has no {missing[0]}. For ready features or embeddings, see --feats and --vectors.")
    else:
        yield from check_utterances(folder, tables, content, vad, base, faults)


def read_data_dir(
    folder: Path, faults: Faults, base: Path, content: str = "wav.scp", vad: str | None = None
) -> list[Utterance]:
    return list(each_utterance(folder, faults, base, content, vad))


def members_by_id(utt2spk: Mapping[str, str]) -> dict[str, list[str]]:
    """A trial's model is a speaker of the enrolment directory, or else one of its utterances."""
    speakers = defaultdict(list)
    for utterance, speaker in utt2spk.items():
        speakers[speaker].append(utterance)
    return {utterance: [utterance] for utterance in utt2spk} | speakers


def model_members(enroll: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    by_id = {utterance.id: utterance for utterance in enroll}
    members = members_by_id({key: utterance.speaker for key, utterance in by_id.items()})
    return {model: [by_id[key] for key in keys] for model, keys in members.items()}
