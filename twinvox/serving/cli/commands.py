"""One function a command. Its docstring is its line in --help."""

import math
import shutil
import sys
from argparse import Namespace
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from twinvox.data.embeddings import Embedding
from twinvox.errors import InputError
from twinvox.io.vectors import read_vector_file
from twinvox.serving import identification
from twinvox.serving.cli.wording import explain, speech
from twinvox.serving.model import Model
from twinvox.serving.model_folder import load
from twinvox.serving.recalibration import recalibrate
from twinvox.serving.store import checked_name, open_store
from twinvox.serving.verdict import Rule, Verdict
from twinvox.workflow.files import new_folder

PACKAGE = Path(__file__).resolve().parents[2]
RECIPE_FILES = "run.sh", "cmd.sh", "path.sh", "pyproject.toml", "README.md", "CHANGELOG.md", "LICENSE"
RECIPE_FOLDERS = "conf", "docs", "local", "steps", "utils"
CANDIDATES_SHOWN = 3


@dataclass(frozen=True)
class Answer:
    lines: list[str]
    facts: dict[str, Any]


def _embed(model: Model, name: str, options: Namespace) -> Embedding:
    if model.extractor.takes == "vectors":
        return model.embed_vector(read_vector_file(name), options.seconds or math.nan, name)
    return model.embed(name, options.channel)


def _rule(options: Namespace) -> Rule:
    given = {name: value for name in Rule.__dataclass_fields__ if (value := getattr(options, name)) is not None}
    if "false_accept_rate" in given and len(given) > 1:
        raise InputError("give a false-accept rate, or a prior and costs, not both.")
    return Rule(**given)


def _verdict(verdict: Verdict, accepted: str, rejected: str, **more: object) -> Answer:
    facts = {name: None if value != value else value for name, value in asdict(verdict).items()}  # JSON has no NaN
    return Answer([accepted if verdict.accept else rejected, *explain(verdict)], facts | more)


def compare(options: Namespace) -> Answer:
    """are these two recordings of one speaker?"""
    rule, model = _rule(options), load(options.model)
    verdict = model.verify(_embed(model, options.enrolment, options), _embed(model, options.audio, options), rule)
    return _verdict(verdict, "ACCEPT: the same speaker", "REJECT: not shown to be the same speaker")


def enroll(options: Namespace) -> Answer:
    """add recordings to a speaker, new or known"""
    name, model = checked_name(options.name), load(options.model)
    embeddings = [_embed(model, audio, options) for audio in options.audio]
    with open_store(options.store, model, write=True) as store:
        added, kept = store.enroll(name, embeddings, model), store.recordings(name)
    seconds, again = sum(embedding.seconds for embedding in kept), len(embeddings) - added
    line = f"{name}: {added} added, {len(kept)} in all; speech {speech(seconds)}"
    line += f"; {again} already enrolled" if again else ""
    return Answer(
        [line], {"name": name, "added": added, "recordings": len(kept), "seconds": seconds if seconds > 0 else None}
    )


def verify(options: Namespace) -> Answer:
    """is this the enrolled speaker?"""
    rule, name, model = _rule(options), checked_name(options.name), load(options.model)
    with open_store(options.store, model) as store:
        enrolment = store.recordings(name)
    verdict = model.verify(enrolment, _embed(model, options.audio, options), rule)
    return _verdict(verdict, f"ACCEPT: this is {name}", f"REJECT: not shown to be {name}", name=name)


def identify(options: Namespace) -> Answer:
    """which enrolled speaker is this, if any?"""
    rule, model = _rule(options), load(options.model)
    test = _embed(model, options.audio, options)
    with open_store(options.store, model) as store:
        found = identification.identify(model, store, test, rule)
    verdict, ranked, enrolled = found.verdict, found.ranked, found.enrolled
    name, candidates = ranked[0][0], [{"name": name, "llr": llr} for name, llr in ranked[:CANDIDATES_SHOWN]]
    facts = {"name": name if verdict.accept else None, "enrolled": enrolled, "candidates": candidates}
    answer = _verdict(
        verdict,
        f"ACCEPT: this is {name}, of {enrolled:,} enrolled",
        f"REJECT: nobody of the {enrolled:,} enrolled",
        **facts,
    )
    answer.lines.append("  nearest   " + ", ".join(f"{name} ({llr:.2f})" for name, llr in ranked[:CANDIDATES_SHOWN]))
    return answer


def list_speakers(options: Namespace) -> Answer:
    """who is enrolled?"""
    with open_store(options.store) as store:
        rows = store.speakers()
    lines = [f"{name}\trecordings {count}\tspeech {speech(seconds)}" for name, count, seconds in rows]
    return Answer(lines, {"speakers": [{"name": name, "recordings": n, "seconds": s} for name, n, s in rows]})


def remove(options: Namespace) -> Answer:
    """erase a speaker from the store"""
    with open_store(options.store, write=True) as store:
        store.remove(options.name)
    return Answer([f"{options.name} is erased"], {"removed": options.name})


def embed(options: Namespace) -> Answer:
    """print embeddings, as a Kaldi text archive"""
    model = load(options.model)
    found = {name: _embed(model, name, options) for name in options.audio}
    lines = [f"{'_'.join(name.split())}  [ {' '.join(map(str, e.vector))} ]" for name, e in found.items()]
    facts = [
        {"audio": name, "seconds": e.seconds if e.seconds > 0 else None, "vector": e.vector.tolist()}
        for name, e in found.items()
    ]
    return Answer(lines, {"embeddings": facts})


def calibrate(options: Namespace) -> Answer:
    """write a copy of the model, calibrated on your own labelled trials"""
    facts = recalibrate(load(options.model), options.enroll, options.test, options.trials, options.vectors, options.out)
    line = "on {trials:,} trials Cllr went from {cllr_before:.3f} to {cllr:.3f}; minCllr is {min_cllr:.3f}".format(
        **facts
    )
    return Answer([line, f"wrote {options.out}"], facts)


def init(options: Namespace) -> Answer:
    """copy the recipe, with its library, into a new folder"""
    recipe = PACKAGE / "_recipe" if (PACKAGE / "_recipe").is_dir() else PACKAGE.parent
    unwanted = shutil.ignore_patterns("__pycache__", "_recipe")
    with new_folder(options.folder) as folder:
        for source in (PACKAGE, *(recipe / name for name in RECIPE_FOLDERS)):
            shutil.copytree(source, folder / source.name, ignore=unwanted)
        for name in RECIPE_FILES:
            shutil.copy(recipe / name, folder)
        # This Python has every package already, so path.sh needs no network.
        (folder / ".python").write_text(f"{sys.executable}\n")
    return Answer([f"the recipe is in {options.folder}; start with its ./run.sh"], {})
