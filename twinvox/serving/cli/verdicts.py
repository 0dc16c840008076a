"""The commands that give verdicts. Each docstring is its command's line in --help."""

import shlex
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import fields, replace

from twinvox.data.embeddings import Embedding
from twinvox.errors import InputError
from twinvox.serving.cli.answer import Answer
from twinvox.serving.cli.inputs import embedding_of, model_of, rule_of
from twinvox.serving.cli.wording import explain
from twinvox.serving.copies import NotFreshError
from twinvox.serving.model import Model
from twinvox.serving.records import checked_name
from twinvox.serving.store import Store
from twinvox.serving.verdict import UnsupportedRateError, Verdict

CANDIDATES_SHOWN = 3


def _answer(verdict: Verdict, model: Model, headings: dict[str, str], **more: object) -> Answer:
    values = {field.name: getattr(verdict, field.name) for field in fields(Verdict)}
    facts = {name: None if value != value else value for name, value in values.items()}  # JSON has no NaN
    lines = [f"{verdict.decision.upper()}: {headings[verdict.decision]}", *explain(verdict)]
    if verdict.decision == "unsure":
        command = f"twinvox adapt --model {shlex.quote(str(model.folder))} --out NEW_DIR FOLDER_OF_LOCAL_RECORDINGS"
        lines.append(f"  to settle {command}")
    return Answer(lines, facts | more, status=int(not verdict.accept))


def _for_each_file(model: Model, options: Namespace, judge: Callable[[Embedding], Answer]) -> Iterator[Answer]:
    """What is wrong with one file does not stop the others. What is wrong with the store does."""
    for name in options.audio:
        try:
            test = embedding_of(model, name, options, options.speaker)
        except (InputError, OSError) as error:
            yield Answer.of_error(error, audio=name)
            continue
        try:
            answer = judge(test)
        except (NotFreshError, UnsupportedRateError) as error:
            yield Answer.of_error(type(error)(f"{name}: {error}"), audio=name)
            continue
        heading = f"{name}: {answer.lines[0]}" if len(options.audio) > 1 else answer.lines[0]
        yield replace(answer, lines=[heading, *answer.lines[1:]], facts=answer.facts | {"audio": name})


def compare(options: Namespace) -> Iterator[Answer]:
    """are these two recordings of one speaker?"""
    rule, model = rule_of(options), model_of(options)
    enrolment = embedding_of(model, options.enrolment, options, options.enrol_speaker, "--enrol-speaker")
    headings = {
        "accept": "the same speaker",
        "reject": "not shown to be the same speaker",
        "unsure": "this may be the same speaker",
    }
    return _for_each_file(model, options, lambda test: _answer(model.verify(enrolment, test, rule), model, headings))


def verify(options: Namespace) -> Iterator[Answer]:
    """is this the enrolled speaker?"""
    rule, name, model = rule_of(options), checked_name(options.name), model_of(options)
    store = Store(options.store, model)
    headings = {"accept": f"this is {name}", "reject": f"not shown to be {name}", "unsure": f"this may be {name}"}
    return _for_each_file(
        model, options, lambda test: _answer(store.verify(name, test, rule), model, headings, name=name)
    )


def identify(options: Namespace) -> Iterator[Answer]:
    """which enrolled speaker is this, if any?"""
    rule, model = rule_of(options), model_of(options)
    store = Store(options.store, model)

    def judge(test: Embedding) -> Answer:
        found = store.identify(test, rule)
        shown, among = found.candidates[:CANDIDATES_SHOWN], f"{found.enrolled:,} enrolled"
        headings = {
            "accept": f"this is {found.name}, of {among}",
            "reject": f"nobody of the {among}",
            "unsure": f"this may be {shown[0][0]}, of {among}",
        }
        candidates = [{"name": name, "llr": llr} for name, llr in shown]
        answer = _answer(found, model, headings, name=found.name, enrolled=found.enrolled, candidates=candidates)
        answer.lines.append("  nearest   " + ", ".join(f"{name} ({llr:.2f})" for name, llr in shown))
        return answer

    return _for_each_file(model, options, judge)
