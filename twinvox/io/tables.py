"""The two-column tables of a Kaldi data directory, taken as text."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, MutableMapping
from pathlib import Path

from twinvox.errors import Faults
from twinvox.io.text import check_line_count, normal_id, read_lines
from twinvox.progress import counted
from twinvox.workflow.files import write_lines
from twinvox.workflow.on_disk import DiskDict

Table = MutableMapping[str, str]
Tables = dict[str, Table]

BY_RECORDING = ("wav.scp", "reco2file_and_channel", "reco2dur")
BY_SPEAKER = ("spk2gender", "spk2corpus", "spk2role", "model2spk", "cmvn.scp")
USED = ("wav.scp", "utt2spk", "segments", "reco2file_and_channel", "utt2conv", "utt2uniq", "utt2dur", *BY_SPEAKER[:-1])


def read_table(path: Path, faults: Faults, drop_copies: bool = False, kind: Callable[[], Table] = dict) -> Table:
    """id -> the rest of its line. Ids are normalised; paths and commands stay as typed."""
    table = kind()
    holds_paths = path.suffix == ".scp"
    with faults.collecting():
        for number, line in counted(read_lines(path), f"reading {path.name}"):
            key, *rest = line.split(maxsplit=1)
            key = normal_id(key)
            value = "".join(rest) if holds_paths else normal_id(" ".join("".join(rest).split()))
            if not rest and path.name != "text":
                faults.append(f"{path}, line {number}: nothing follows '{key}'. Complete the line or remove it.")
            elif key in table and not (drop_copies and table[key] == value):
                faults.append(f"{path}, line {number}: '{key}' is repeated. Keep one line, or give each its own id.")
            else:
                table[key] = value
    return table


def all_names(folder: Path) -> list[str]:
    """Every table that the tools in utils/ carry along."""
    patterns = ("*.scp", "utt2*", "segments", "text", *BY_RECORDING, *BY_SPEAKER)
    return sorted({path.name for pattern in patterns for path in folder.glob(pattern) if not path.name.startswith(".")})


def read_tables(
    folder: Path, names: Collection[str], faults: Faults, drop_copies: bool = False, kind: Callable[[], Table] = dict
) -> Tables:
    if not (folder / "utt2spk").is_file():
        cause = "has no utt2spk" if folder.is_dir() else "is not a folder"
        faults.append(f"{folder} {cause}. Give a Kaldi data directory; utils/import_folder.py makes them from audio.")
        return {"utt2spk": {}}
    paths = {name: folder / name for name in sorted(names) if (folder / name).is_file()}
    for path in paths.values():  # before any of them is read
        check_line_count(path)
    return {name: read_table(path, faults, drop_copies, kind) for name, path in paths.items()}


def read_whole(folder: Path, drop_copies: bool = False) -> Tables:
    faults = Faults()
    tables = read_tables(folder, all_names(folder), faults, drop_copies)
    faults.raise_any()
    return tables


def recording_of(tables: Tables, utterance: str) -> str:
    return tables.get("segments", {}).get(utterance, utterance).split()[0]


def restrict(tables: Tables, utterances: Collection[str]) -> Tables:
    """The tables of just these utterances, their speakers and their recordings."""
    kept = set(utterances)
    speakers = {tables["utt2spk"][utterance] for utterance in kept}
    recordings = {recording_of(tables, utterance) for utterance in kept}
    keys = dict.fromkeys(BY_SPEAKER, speakers) | dict.fromkeys(BY_RECORDING, recordings)
    return {
        name: {key: value for key, value in table.items() if key in keys.get(name, kept)}
        for name, table in tables.items()
    }


def in_order(table: Mapping[str, str]) -> Iterable[tuple[str, str]]:
    """C order, which for UTF-8 is Python's."""
    return table.pairs() if isinstance(table, DiskDict) else sorted(table.items())


def write_tables(folder: Path, tables: Mapping[str, Mapping[str, str]]) -> None:
    """In C order, with the spk2utt that Kaldi expects."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        if table or name == "utt2spk":
            write_lines(folder / name, (f"{key} {value}" for key, value in in_order(table)))
    members = defaultdict[str, bytearray](bytearray)
    for utterance, speaker in in_order(tables["utt2spk"]):
        members[speaker] += f" {utterance}".encode()
    if members:
        write_lines(folder / "spk2utt", (speaker + members[speaker].decode() for speaker in sorted(members)))
