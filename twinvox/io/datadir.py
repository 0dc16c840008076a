"""A Kaldi data directory as a list of checked utterances."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from twinvox.errors import Faults
from twinvox.io import ark
from twinvox.io.tables import USED, Tables, read_tables
from twinvox.io.text import as_on_disk, parse_number

SEXES = {"m": "m", "male": "m", "f": "f", "female": "f"}
CHANNELS = {"a": 0, "b": 1, "left": 0, "right": 1, "l": 0, "r": 1} | {str(n + 1): n for n in range(16)}


@dataclass(frozen=True)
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

    def as_file(self, name: str, path: Path, seconds: float) -> "Utterance":
        """The same labels, on a mono file that holds nothing else."""
        return replace(self, id=name, recording=name, entry=str(path), channel=None, start=0, end=None, seconds=seconds)


def parse_channel(text: str) -> int:
    """A or B, left or right, or a number from 1. Raises ValueError."""
    if text.lower() not in CHANNELS:
        raise ValueError(f"'{text}' is not a channel. Write A or B, or count from 1")
    return CHANNELS[text.lower()]


def _segment(text: str) -> tuple[str, float, float | None, int | None]:
    try:
        recording, start_text, end_text, *rest = text.split()
        start, end = parse_number(start_text), parse_number(end_text)
        channel = int(" ".join(rest)) if rest else None  # Kaldi's optional fifth column counts from 0
    except ValueError:
        raise ValueError(f"segments has '{text}'. Write: utterance recording start end") from None
    if start < 0 or (end != -1 and end <= start):
        raise ValueError(f"its segment runs from {start:g} to {end:g} s. Give 0 <= start < end, or -1 as the end")
    return recording, start, None if end == -1 else end, channel


def _utterance(key: str, folder: Path, tables: Tables, content: str, vad: str | None, base: Path) -> Utterance:
    """Raises ValueError with the cause and the mend."""

    def look_up(name: str, key: str) -> str:
        if key not in tables[name]:
            raise ValueError(f"'{key}' is not in {name}. Add it, or run utils/fix_data_dir.py")
        return tables[name][key]

    speaker = tables["utt2spk"][key]
    if " " in speaker:
        raise ValueError(f"utt2spk gives it the speaker '{speaker}'. An id cannot hold spaces")
    recording, start, end, channel = (
        _segment(look_up("segments", key)) if "segments" in tables else (key, 0, None, None)
    )
    conversation = recording
    if side := tables.get("reco2file_and_channel", {}).get(recording):
        conversation, _, letter = side.rpartition(" ")
        channel = parse_channel(letter)
    sex = tables.get("spk2gender", {}).get(speaker, "")
    if sex and sex.lower() not in SEXES:
        raise ValueError(f"spk2gender gives '{speaker}' the sex '{sex}'. Write m or f, or leave the speaker out")
    try:
        seconds = parse_number(text) if (text := tables.get("utt2dur", {}).get(key)) else None
    except ValueError:
        raise ValueError(f"utt2dur has '{text}'. Write a number of seconds") from None
    if "utt2conv" in tables:
        conversation = look_up("utt2conv", key)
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
        conversation=(conversation or recording).replace(" ", "_"),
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


def check_utterances(
    folder: Path, tables: Tables, content: str, vad: str | None, base: Path, faults: Faults
) -> list[Utterance]:
    """The utterances that have no fault, in C order."""
    utterances, exists = [], dict[str, bool]()
    for key in sorted(tables["utt2spk"]):
        try:
            utterance = _utterance(key, folder, tables, content, vad, base)
        except ValueError as error:
            faults.append(f"{folder}, utterance '{key}': {error}.")
            continue
        files = files_of(utterance, content)
        for file in files:
            if file not in exists:
                exists[file] = os.path.isfile(file)
                if not exists[file]:
                    faults.append(f"{folder}, utterance '{key}': there is no file {file}. Mend its path in {content}.")
        if all(exists[file] for file in files):
            utterances.append(utterance)
    listing = "segments" if content == "wav.scp" and "segments" in tables else content
    if listing in ("wav.scp", "segments"):  # a table of vectors may serve several directories
        for key in sorted(tables[listing].keys() - tables["utt2spk"].keys()):
            faults.append(
                f"{folder}: '{key}' is in {listing} but not in utt2spk. Add it, or run utils/fix_data_dir.py."
            )
    return utterances


def read_data_dir(
    folder: Path, faults: Faults, base: Path, content: str = "wav.scp", vad: str | None = None
) -> list[Utterance]:
    """`content` is the table of audio, features or vectors; relative paths in it start from `base`."""
    known = len(faults)
    needed = [name for name in (content, vad) if name]
    tables = read_tables(folder, {*USED, *(name for name in needed if not name.endswith(".npz"))}, faults)
    if not tables["utt2spk"]:
        faults.extend([f"{folder}/utt2spk lists no utterance."] if len(faults) == known else [])
        return []
    if missing := [name for name in needed if not (folder / name).is_file()]:
        faults.append(f"{folder} has no {missing[0]}. For ready features or embeddings, see --feats and --vectors.")
        return []
    return check_utterances(folder, tables, content, vad, base, faults)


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


def to_tables(utterances: Iterable[Utterance], content: str = "wav.scp") -> Tables:
    tables: Tables = defaultdict(dict)
    whole = True
    for u in utterances:
        entry = u.entry if u.entry.endswith("|") else os.path.join(u.folder, u.entry)
        tables["utt2spk"][u.id], tables["utt2conv"][u.id] = u.speaker, u.conversation
        tables["segments"][u.id] = f"{u.recording} {u.start:.3f} {-1 if u.end is None else f'{u.end:.3f}'}"
        whole &= (u.recording, u.start, u.end) == (u.id, 0, None)
        if not content.endswith(".npz"):
            tables[content][u.recording if content == "wav.scp" else u.id] = entry
        if u.channel is not None:
            side = "AB"[u.channel] if u.channel < 2 else u.channel + 1
            tables["reco2file_and_channel"][u.recording] = f"{u.conversation} {side}"
        if u.seconds is not None:
            tables["utt2dur"][u.id] = f"{u.seconds:g}"
        of_speaker = {"spk2gender": u.sex, "spk2corpus": u.corpus, "spk2role": "agent" * u.agent, "model2spk": u.person}
        for name, value in of_speaker.items():
            if value:
                tables[name][u.speaker] = value
    return {"utt2spk": {}} | {name: table for name, table in tables.items() if not (whole and name == "segments")}
