"""data/test_3s and its like: the evaluation cuts as Kaldi data directories, for other tools."""

from dataclasses import replace
from itertools import groupby

from twinvox.data.cuts import OVERHANG, Cut
from twinvox.features.mfcc import FRAMES_PER_SECOND
from twinvox.io.datadir import Utterance
from twinvox.io.datadir_writer import write_data_dir
from twinvox.recipe.cut_tables import read_cuts
from twinvox.recipe.data_folder import read_utterances
from twinvox.recipe.step import Step


def _shortened(utterance: Utterance, cut: Cut) -> Utterance:
    start, end = (utterance.start + frame / FRAMES_PER_SECOND for frame in (cut.first, cut.stop + OVERHANG))
    return replace(utterance, start=start, end=end, seconds=None)


def list_cuts(step: Step, folder: str) -> None:
    """From the outputs `folder/GROUP`. Only audio has segments."""
    for group in ("enroll", "test") if step.settings.has_trials and step.settings.input_kind == "audio" else ():
        output = step.output(f"data/{group}-cuts", [f"{folder}/{group}", f"data/{group}/audio.jsonl"], place="data")
        if step.needs(output):
            whole = {utterance.id: utterance for utterance in read_utterances(step.exp, group)}
            for name, cuts in groupby(read_cuts(step.exp, f"{folder}/{group}"), key=lambda cut: cut.set):
                if name != group:
                    write_data_dir(output.work / name, [_shortened(whole[cut.id], cut) for cut in cuts])
            output.commit()
