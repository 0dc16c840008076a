"""The commands about who spoke when. Each docstring is its command's line in --help."""

import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from twinvox.data.importing.files import Ids, Skipped, find_audio
from twinvox.diarization.named_turns import Diarization
from twinvox.diarization.page import Drawing, clock, write_page
from twinvox.errors import InputError
from twinvox.evaluation.turn_errors import TurnErrors, turn_errors
from twinvox.io.rttm import Turn, read_rttm, rttm_files, rttm_lines, rttm_name
from twinvox.io.tsv import aligned
from twinvox.progress import counted
from twinvox.serving.cli.answer import Answer
from twinvox.serving.cli.inputs import STDIN, model_of, rule_of
from twinvox.serving.diarizing import check_count
from twinvox.serving.store import Store

ERROR_COLUMNS = ("DER %", "missed", "false alarm", "confused", "JER %", "speech s")


def _check_page(path: Path | None) -> None:
    """Before the work. --html a.wav b.wav would otherwise write over a recording."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html takes the page to write, and {path} is not named like one. Give a FILE.html.")
    if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
        raise InputError(f"--html {path} cannot be written. Name a file in a folder that exists.")


def _recordings(names: Sequence[str]) -> dict[str, str]:
    """Each file under its id: its name without the extension or, where that is not its own, its whole path."""
    found = (map(str, find_audio(Path(name), Skipped())) if os.path.isdir(name) else [name] for name in names)
    files, ids = list(dict.fromkeys(file for own in found for file in own)), Ids()
    stems = {file: "stdin" if file == STDIN else rttm_name(Path(file).stem) for file in files}
    uses = Counter(stems.values())
    return {ids(stem if uses[stem] == 1 else rttm_name(file), file): file for file, stem in stems.items()}


def _answer(recording: str, file: str, found: Diarization) -> Answer:
    turns = [{"speaker": turn.speaker, "start": turn.start, "end": turn.end} for turn in found.turns]
    facts = {"audio": file, "recording": recording, "seconds": found.seconds, "speakers": found.speakers}
    return Answer(rttm_lines(recording, found.turns), facts | {"turns": turns})


def _drawing(recording: str, found: Diarization) -> Drawing:
    who = {0: "no speech", 1: "one speaker"}.get(len(found.speakers), f"{len(found.speakers)} speakers")
    return Drawing(recording, found.seconds, {"": found.turns}, f"{clock(found.seconds)}, {who}")


def diarize(options: Namespace) -> Iterator[Answer]:
    """who spoke when? It prints RTTM"""
    _check_page(options.html)
    check_count(options.speakers)
    if (rule := rule_of(options)) and not options.store:
        raise InputError("a rule decides who gets a name, and there are none to give. Add --store, or drop the rule.")
    model, drawings = model_of(options), []
    model.check_takes_audio()
    store = Store(options.store, model) if options.store else None
    if store and not store.speakers():
        raise InputError(f"{options.store} holds no speakers. Enrol some, or drop --store.")
    for recording, file in counted(_recordings(options.audio).items(), "recordings"):
        given = sys.stdin.buffer if file == STDIN else file, options.speakers, options.channel
        try:
            found = store.diarize(*given, rule) if store else model.diarize(*given)
        except (InputError, OSError) as error:
            yield Answer.of_error(error, audio=file)
            continue
        drawings += [_drawing(recording, found)] if options.html else []
        yield _answer(recording, file, found)
    if drawings:
        write_page(options.html, drawings)


def _cells(errors: TurnErrors) -> list[str]:
    parts = (
        own / errors.speech if errors.speech else 0 for own in (errors.missed, errors.false_alarm, errors.confused)
    )
    return [*(f"{100 * share:.2f}" for share in (errors.der, *parts, errors.jer)), f"{errors.speech:.1f}"]


def _facts(errors: TurnErrors) -> dict[str, float]:
    return {name: getattr(errors, name) for name in ("der", "jer", "speech", "missed", "false_alarm", "confused")}


def _comparison(recording: str, true: list[Turn], found: list[Turn], errors: TurnErrors) -> Drawing:
    seconds, note = max(turn.end for turn in true + found), f"DER {errors.der:.2%}, JER {errors.jer:.2%}"
    return Drawing(recording, seconds, {"reference": true, "hypothesis": found}, note)


def der(options: Namespace) -> Iterator[Answer]:
    """measure turns against true ones: DER and JER"""
    _check_page(options.html)
    true, found = (read_rttm(rttm_files(path)) for path in (options.reference, options.hypothesis))
    if not true:
        raise InputError(f"{options.reference} has no SPEAKER lines. Give the true turns first.")
    if unknown := sorted(found.keys() - true.keys()):
        raise InputError(
            f"{options.hypothesis} names '{unknown[0]}', which {options.reference} does not: it has such names as "
            f"'{min(true)}'. Give the recordings the same names in both, or drop the {len(unknown)} that it lacks."
        )
    each = {
        name: turn_errors(true[name], found.get(name, []), options.collar, options.skip_overlap)
        for name in sorted(true)
    }
    total = sum(each.values(), TurnErrors())
    rows = [[name, *_cells(own)] for name, own in [*each.items(), ("in all", total)]]
    lines = [aligned([["", *ERROR_COLUMNS], *rows])]
    lines += [f"{len(true) - len(found)} of them have no turns in {options.hypothesis}"] * (len(found) < len(true))
    if options.html:
        drawings = [_comparison(name, true[name], found.get(name, []), own) for name, own in each.items()]
        write_page(options.html, drawings)
    yield Answer(lines, _facts(total) | {"recordings": {name: _facts(own) for name, own in each.items()}})
