"""The command line that Kaldi's job runners share."""

import argparse
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class JobArray:
    """`JOB=1:N log command...`: the word JOB stands for each job's number in both the log's name and the command."""

    numbers: range
    log: str
    command: list[str]

    def for_job(self, number: object) -> tuple[str, list[str]]:
        return self.log.replace("JOB", str(number)), [word.replace("JOB", str(number)) for word in self.command]


def _job_range(text: str) -> range:
    if not (match := re.fullmatch(r"JOB=(\d+):(\d+)", text)):
        raise argparse.ArgumentTypeError("write JOB=1:N")
    return range(int(match[1]), int(match[2]) + 1)


def parse_runner(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, JobArray]:
    parser.add_argument("--num-threads", type=int, default=1, help="cores that one job uses")
    parser.add_argument("jobs", type=_job_range, metavar="JOB=1:N")
    parser.add_argument("log")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    return options, JobArray(options.jobs, options.log, options.command)
