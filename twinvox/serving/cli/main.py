"""Speaker verification with a trained model. Exit status: 0 accept, 1 reject or nobody, 2 error."""

import argparse
import json
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from twinvox.errors import ERROR_STATUS, InputError, describe, run_command
from twinvox.io.datadir import parse_channel
from twinvox.io.text import parse_number
from twinvox.serving.cli import commands
from twinvox.serving.verdict import DEFAULT_PRIOR


def share(text: str) -> float:
    return parse_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def number(text: str) -> float:
    if (value := parse_number(text)) <= 0:
        raise ValueError(text)
    return value


def channel(text: str) -> int:
    return parse_channel(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="twinvox", description=__doc__)
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[..., commands.Answer], needs: str) -> argparse.ArgumentParser:
        own = choices.add_parser(name, help=action.__doc__, description=action.__doc__)
        own.set_defaults(action=action)
        own.add_argument("--json", action="store_true", help="print one JSON object")
        own.add_argument("--model", type=Path, required="model" in needs, metavar="DIR", help="a run's model/ folder")
        if "store" in needs:
            own.add_argument("--store", type=Path, required=True, metavar="FILE", help="the enrolled speakers")
        if "name" in needs:
            own.add_argument("name", metavar="NAME")
        if "audio" in needs:
            own.add_argument("--channel", type=channel, help="A or B, if the channels differ")
            own.add_argument("--seconds", type=number, help="for ready vectors: the duration behind each")
        if "rule" in needs:
            own.add_argument("--prior", type=share, help=f"that the claim is true [{DEFAULT_PRIOR}]")
            own.add_argument("--cost-miss", type=number, help="of a false reject [1]")
            own.add_argument("--cost-false-accept", type=number, help="of a false accept [1]")
            own.add_argument("--false-accept-rate", "--far", type=share, help="as 0.01 or 1%%, in place of those three")
        return own

    compare = command("compare", commands.compare, "model audio rule")
    compare.add_argument("enrolment", metavar="ENROL_AUDIO")
    compare.add_argument("audio", metavar="TEST_AUDIO")
    command("enroll", commands.enroll, "model store name audio").add_argument("audio", nargs="+", metavar="AUDIO")
    command("verify", commands.verify, "model store name audio rule").add_argument("audio", metavar="AUDIO")
    command("identify", commands.identify, "model store audio rule").add_argument("audio", metavar="AUDIO")
    command("list", commands.list_speakers, "store")
    command("remove", commands.remove, "store name")
    command("embed", commands.embed, "model audio").add_argument("audio", nargs="+", metavar="AUDIO")
    calibrate = command("calibrate", commands.calibrate, "model")
    for name, kind in (("enroll", "DIR"), ("test", "DIR"), ("trials", "FILE"), ("out", "NEW_DIR")):
        calibrate.add_argument(f"--{name}", type=Path, required=True, metavar=kind)
    calibrate.add_argument("--vectors", metavar="NAME", help="as for run.sh")
    init = choices.add_parser("init", help=commands.init.__doc__)
    init.add_argument("folder", type=Path, metavar="DIR")
    init.set_defaults(action=commands.init, json=False)
    return parser


def main() -> int:
    options = build_parser().parse_args()
    try:
        answer = options.action(options)
    except (InputError, OSError) as error:
        if options.json:
            print(json.dumps({"error": describe(error)}))
        raise
    except Exception:  # Python's own status for a crash is 1, which would read as "reject"
        traceback.print_exc()
        return ERROR_STATUS
    sys.stdout.write(json.dumps(answer.facts) + "\n" if options.json else "".join(f"{line}\n" for line in answer.lines))
    return int(answer.facts.get("accept") is False)


def run() -> NoReturn:
    run_command(main)
