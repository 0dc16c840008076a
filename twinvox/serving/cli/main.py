"""Speaker verification with a trained model. Exit status: 0 accept, 1 reject, unsure or nobody, 2 error."""

import argparse
import json
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

import twinvox
from twinvox.errors import InputError, run_command
from twinvox.evaluation.turn_errors import USUAL_COLLAR
from twinvox.io.datadir import parse_channel
from twinvox.io.text import parse_number
from twinvox.serving import detector
from twinvox.serving.blends import WHOLE
from twinvox.serving.cli import models, speakers, turns, verdicts
from twinvox.serving.cli.answer import Answer
from twinvox.serving.cli.inputs import STDIN
from twinvox.serving.verdict import DEFAULT_PRIOR


def share(text: str) -> float:
    return parse_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def number(text: str) -> float:
    if (value := parse_number(text)) <= 0:
        raise ValueError(text)
    return value


def log_ratio(text: str) -> float:
    return parse_number(text)


def channel(text: str) -> int:
    return parse_channel(text)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(text)
    return int(text)


def speaker(text: str) -> int | str:
    """As diarize prints it, or its number alone."""
    return WHOLE if text.lower() == WHOLE else count(text.lower().removeprefix("speaker"))


def seconds(text: str) -> float:
    return parse_number(text)


class UsageError(InputError):
    code = "usage"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise UsageError(message)


def _add_rule(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--prior", type=share, help=f"that the claim is true [{DEFAULT_PRIOR}]")
    parser.add_argument("--cost-miss", type=number, help="of a false reject [1]")
    parser.add_argument("--cost-false-accept", type=number, help="of a false accept [1]")
    parser.add_argument("--false-accept-rate", "--far", type=share, help="as 0.01 or 1%%, in place of those three")
    parser.add_argument("--threshold", type=log_ratio, help="a log ratio of your own choosing, in place of all those")


def _add_page(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", type=Path, metavar="FILE.html", help="also draw the turns, on one offline page")


def _add_diarize(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", metavar="AUDIO_OR_FOLDER", help="or - for standard input")
    parser.add_argument("--speakers", type=count, metavar="N", help="in each recording [it is found]")
    parser.add_argument("--store", type=Path, metavar="FILE", help="enrolled speakers, whose turns get their names")
    parser.add_argument("--channel", type=channel, help="A or B [all together]")
    _add_page(parser)


def _add_der(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", type=Path, metavar="REFERENCE", help="the true turns: RTTM, or a folder of it")
    parser.add_argument("hypothesis", type=Path, metavar="HYPOTHESIS", help="those to measure")
    parser.add_argument(
        "--collar", type=seconds, default=USUAL_COLLAR, help="not scored on each side of a true border [%(default)s s]"
    )
    parser.add_argument("--skip-overlap", action="store_true", help="do not score where several people talk")
    _add_page(parser)


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="twinvox", description=__doc__)
    parser.add_argument("--version", action="version", version=f"twinvox {twinvox.__version__}")
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[..., Iterator[Answer]], needs: str) -> argparse.ArgumentParser:
        own = choices.add_parser(name, help=action.__doc__, description=action.__doc__)
        own.set_defaults(action=action)
        own.add_argument("--json", action="store_true", help="print each answer as one line of JSON")
        if needs:
            own.add_argument(
                "--model", type=Path, required="model" in needs, metavar="DIR", help="a run's model/ folder"
            )
        if "model" in needs:
            own.add_argument("--detector", help=f"of speech: {', '.join(detector.NAMES)} or FILE.onnx [the model's]")
        if "store" in needs:
            own.add_argument("--store", type=Path, required=True, metavar="FILE", help="the enrolled speakers")
        if "out" in needs:
            own.add_argument("--out", type=Path, required=True, metavar="NEW_DIR", help="for the new model")
        if "name" in needs:
            own.add_argument("name", metavar="NAME")
        if "pair" in needs:
            own.add_argument("enrolment", metavar="ENROL_AUDIO")
            own.add_argument("--enrol-speaker", type=speaker, metavar="N", help="as --speaker, for ENROL_AUDIO")
        if "audio" in needs:
            own.add_argument("--channel", type=channel, help="A or B, if the channels have different talkers")
            own.add_argument("--seconds", type=number, help="for ready vectors: the duration behind each")
            if "out" in needs:
                own.add_argument("audio", nargs="+", metavar="AUDIO_OR_FOLDER")
            else:
                own.add_argument(
                    "--speaker",
                    type=speaker,
                    metavar="N",
                    help=f"one of several, by diarize's number; or {WHOLE}, as one",
                )
                own.add_argument("audio", nargs="+", metavar="AUDIO", help="a file, or - for standard input")
        if "rule" in needs:
            _add_rule(own)
        return own

    command("compare", verdicts.compare, "model pair audio rule")
    enroll = command("enroll", speakers.enroll, "model store name audio")
    enroll.add_argument("--force", action="store_true", help="even if the recordings do not sound like one person")
    command("verify", verdicts.verify, "model store name audio rule")
    command("identify", verdicts.identify, "model store audio rule")
    command("list", speakers.list_speakers, "store")
    command("remove", speakers.remove, "store name")
    command("rule", speakers.rule, "store rule").add_argument("--clear", action="store_true", help="drop the saved one")
    command("embed", models.embed, "model audio")
    _add_diarize(command("diarize", turns.diarize, "model rule"))
    _add_der(command("der", turns.der, ""))
    command("adapt", models.adapt, "model out audio")
    calibrate = command("calibrate", models.calibrate, "model out")
    for name, kind in (("enroll", "DIR"), ("test", "DIR"), ("trials", "FILE")):
        calibrate.add_argument(f"--{name}", type=Path, required=True, metavar=kind)
    calibrate.add_argument("--vectors", metavar="NAME", help="as for run.sh")
    init = choices.add_parser("init", help=models.init.__doc__)
    init.add_argument("folder", type=Path, metavar="DIR")
    init.set_defaults(action=models.init)
    return parser


def _check_standard_input(options: argparse.Namespace) -> None:
    uses = [getattr(options, "enrolment", None), *getattr(options, "audio", ())].count(STDIN)
    if uses and options.action is models.adapt:
        raise UsageError("adapt needs many recordings, and standard input (-) holds one. Name files or a folder.")
    if uses > 1:
        raise UsageError("standard input (-) holds one recording, and is named twice. Save the other as a file.")
    if uses and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("- stands for standard input, and nothing is piped in. Pipe the audio, or name its file.")


def _answers() -> Iterator[Answer]:
    try:
        options = build_parser().parse_args()
        _check_standard_input(options)
        yield from options.action(options)
    except Exception as error:  # Python's own status for a crash is 1, which would read as "reject"
        if not isinstance(error, InputError | OSError):
            traceback.print_exc()
        yield Answer.of_error(error)


def main() -> int:
    """The status is the worst of the answers'."""
    as_json, status = "--json" in sys.argv, 0  # it holds even for a command line that cannot be parsed
    for answer in _answers():
        if as_json:
            print(json.dumps(answer.facts), flush=True)
        if "error" in answer.facts or not as_json:
            stream = sys.stderr if "error" in answer.facts else sys.stdout
            print(*(f"{line}\n" for line in answer.lines), sep="", end="", file=stream, flush=True)
        status = max(status, answer.status)
    return status


def run() -> NoReturn:
    run_command(main)
