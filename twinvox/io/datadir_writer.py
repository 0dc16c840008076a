"""Write utterances as a Kaldi data directory, which reads back as the same utterances."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from twinvox.io.datadir import Utterance
from twinvox.io.tables import Tables, write_tables
from twinvox.progress import counted
from twinvox.workflow.on_disk import DiskDict, DiskList


def _used_on_several_channels(utterances: Iterable[Utterance]) -> set[str]:
    first = DiskDict[int | None]()
    return {u.recording for u in utterances if first.setdefault(u.recording, u.channel) != u.channel}


def _segment(u: Utterance, with_channel: bool) -> str:
    end = -1 if u.end is None else f"{u.end:.3f}"
    return f"{u.recording} {u.start:.3f} {end}" + (f" {u.channel}" if with_channel and u.channel is not None else "")


def write_data_dir(folder: Path, utterances: Iterable[Utterance], content: str = "wav.scp") -> None:
    utterances = DiskList(utterances)  # they are gone through three times
    tables: Tables = defaultdict(DiskDict)
    has_segments = any((u.recording, u.start, u.end) != (u.id, 0, None) for u in utterances)
    two_sided = _used_on_several_channels(utterances) if has_segments else set()
    for u in counted(utterances, f"listing {folder.name}"):
        is_command = u.entry.endswith("|")
        tables["utt2spk"][u.id], tables["utt2conv"][u.id] = u.speaker, u.conversation
        if has_segments:  # Kaldi takes the channel from here alone; a command has mostly picked it already
            tables["segments"][u.id] = _segment(u, with_channel=u.recording in two_sided or not is_command)
        if not content.endswith(".npz"):
            entry = u.entry if is_command else os.path.join(u.folder, u.entry)
            tables[content][u.recording if content == "wav.scp" else u.id] = entry
        if u.channel is not None and u.recording not in two_sided:
            side = "AB"[u.channel] if u.channel < 2 else u.channel + 1
            tables["reco2file_and_channel"][u.recording] = f"{u.conversation} {side}"
        if u.seconds is not None:
            tables["utt2dur"][u.id] = f"{u.seconds:g}"
        if u.original:
            tables["utt2uniq"][u.id] = u.original
        of_speaker = {"spk2gender": u.sex, "spk2corpus": u.corpus, "spk2role": "agent" * u.agent, "model2spk": u.person}
        for name, value in of_speaker.items():
            if value:
                tables[name][u.speaker] = value
    write_tables(folder, {"utt2spk": {}} | tables)
