"""The commands that keep a store. Each docstring is its command's line in --help."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict

from twinvox.errors import InputError
from twinvox.serving.blends import WHOLE
from twinvox.serving.cli.answer import Answer
from twinvox.serving.cli.inputs import embedding_of, model_of, rule_of
from twinvox.serving.cli.wording import describe_rule, speech
from twinvox.serving.model import Pick
from twinvox.serving.records import checked_name, open_records
from twinvox.serving.store import Store
from twinvox.serving.verdict import Rule


def enroll(options: Namespace) -> Iterator[Answer]:
    """add recordings to a speaker, new or known"""
    name, model = checked_name(options.name), model_of(options)
    store = Store(options.store, model)
    speaker: Pick = options.speaker or (WHOLE if options.force else None)
    embeddings = [embedding_of(model, audio, options, speaker) for audio in options.audio]
    added, kept = store.enroll(name, embeddings, options.force, options.audio), store.recordings(name)
    seconds, again = sum(embedding.seconds for embedding in kept), len(embeddings) - added
    line = f"{name}: {added} added, {len(kept)} in all; speech {speech(seconds)}"
    line += f"; {again} already enrolled" if again else ""
    facts = {"name": name, "added": added, "recordings": len(kept), "seconds": seconds if seconds > 0 else None}
    yield Answer([line], facts)


def list_speakers(options: Namespace) -> Iterator[Answer]:
    """who is enrolled?"""
    with open_records(options.store) as records:
        speakers = records.speakers()
    lines = [f"{name}\trecordings {count}\tspeech {speech(seconds)}" for name, count, seconds in speakers]
    yield Answer(lines, {"speakers": [speaker._asdict() for speaker in speakers]})


def remove(options: Namespace) -> Iterator[Answer]:
    """erase a speaker from the store"""
    with open_records(options.store, write=True) as records:
        records.remove(checked_name(options.name))
    yield Answer([f"{options.name} is erased"], {"removed": options.name})


def rule(options: Namespace) -> Iterator[Answer]:
    """show the rule by which the store decides, or save another"""
    if (new := rule_of(options)) and options.clear:
        raise InputError("give a rule, or --clear, not both.")
    with open_records(options.store, write=bool(new or options.clear)) as records:
        if new or options.clear:
            records.save_rule(new)
        saved = records.rule
    line = f"{'the saved rule' if saved else 'no rule is saved; the default'} is {describe_rule(saved or Rule())}"
    yield Answer([line], {"rule": asdict(saved) if saved else None})
