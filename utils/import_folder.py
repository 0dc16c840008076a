#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Make train, enroll, test and trials from a folder of SPEAKER/.../FILE.

Where speakers have several subfolders, each is taken for one recording session; otherwise each file is.
A spk2gender file in the folder is used.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from twinvox.data.importing.files import Heard, Ids, Skipped, drop_copies, find_audio, for_each, listen
from twinvox.data.importing.split import add_split_options, report_split, write_split
from twinvox.errors import Faults, InputError, run_command
from twinvox.features.bandwidth import WIDE_RATE
from twinvox.io.audio import Recording
from twinvox.io.datadir import SEXES, Utterance, parse_channel
from twinvox.io.tables import read_table
from twinvox.recipe.tool import tool_parser
from twinvox.workflow.files import new_folder


def read_sexes(path: Path) -> dict[str, str]:
    faults = Faults()
    sexes = read_table(path, faults) if path.is_file() else {}
    faults += [f"{path}: write m or f for '{name}'." for name, sex in sexes.items() if sex.lower() not in SEXES]
    faults.raise_any()
    return {name: SEXES[sex.lower()] for name, sex in sexes.items()}


def name_all(root: Path, heard: dict[Path, Heard], sexes: dict[str, str], channel: int | None) -> Iterator[Utterance]:
    parts = {path: path.relative_to(root).with_suffix("").parts for path in heard}
    if len({own[0] for own in parts.values()}) < 2:
        raise InputError(f"{root} has readable audio for fewer than two speakers. Lay it out as SPEAKER/.../FILE.")
    subfolders = Counter(speaker for speaker, _ in {own[:2] for own in parts.values() if len(own) > 2})
    by_session = max(subfolders.values(), default=0) > 1
    speakers, names, conversations = Ids(), Ids(), Ids()
    for path, own in parts.items():
        speaker, name = speakers(own[0]), names("-".join(own), path)
        yield Utterance(
            id=name,
            speaker=speaker,
            recording=name,
            conversation=conversations("-".join(own[:2]), own[0]) if by_session else name,
            entry=str(path),
            folder="",
            channel=channel if heard[path].channels_differ else None,
            seconds=heard[path].seconds,
            sex=sexes.get(speaker, ""),
        )


def main() -> None:
    parser = tool_parser(__doc__, audio="a folder with one subfolder a speaker", out="a new folder")
    parser.add_argument("--channel", type=parse_channel, help="A or B, for files whose channels differ")
    add_split_options(parser)
    options, skipped = parser.parse_args(), Skipped()
    root = options.audio.absolute()

    def hear(path: Path) -> Heard:
        recording = Recording(path, WIDE_RATE)
        recording.pick_channel(options.channel)
        return listen(recording)

    with new_folder(options.out) as folder:
        paths, sexes = find_audio(root, skipped), read_sexes(root / "spk2gender")
        skipped[:] = [item for item in skipped if item[1] != root / "spk2gender"]
        skipped += [("in no speaker's folder", path, "") for path in paths if path.parent == root]
        heard = drop_copies(for_each([path for path in paths if path.parent != root], hear, skipped).items(), skipped)
        sets = write_split(
            folder, list(name_all(root, heard, sexes, options.channel)), options.eval_share, options.seed
        )
        skipped.write(folder)
    narrow = any(sound.narrow for sound in heard.values())
    print(*skipped.summary(), *report_split(Path(__file__).resolve().parents[1], options.out, sets, narrow), sep="\n")


if __name__ == "__main__":
    run_command(main)
