"""The options that importers share."""

import argparse
from collections.abc import Callable
from typing import TypeVar

from twinvox.data.importing.split import USUAL_SHARE
from twinvox.io.datadir import parse_channel
from twinvox.io.sheet_columns import parse_column
from twinvox.io.text import parse_number
from twinvox.workflow.processes import usable_cores

Value = TypeVar("Value")


def _explained(parse: Callable[[str], Value]) -> Callable[[str], Value]:
    """argparse would replace a ValueError's message with its own."""

    def parse_argument(text: str) -> Value:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_argument


def whole_from(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"give a whole number from {least}")
        return int(text)

    return parse


def _share(text: str) -> float:
    if not 0 <= (share := parse_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
        raise ValueError("give a share from 0 to 1")
    return share


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--nj", type=whole_from(1), default=usable_cores(), help="files read at once [the usable cores]"
    )


def add_channel_option(parser: argparse.ArgumentParser, flag: str, text: str) -> None:
    parser.add_argument(flag, type=_explained(parse_channel), help=text)


def add_column_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--column",
        type=_explained(parse_column),
        action="append",
        default=[],
        metavar="NAME=TITLE",
        help="which column holds NAME; with no TITLE, none does. May be repeated",
    )


def add_split_options(parser: argparse.ArgumentParser) -> None:
    share = parser.add_mutually_exclusive_group()
    share.add_argument(
        "--eval-share", type=_explained(_share), help=f"of the speakers, kept for evaluation [up to {USUAL_SHARE}]"
    )
    share.add_argument(
        "--eval-only", dest="eval_share", action="store_const", const=1, help="write no training list: --eval-share 1"
    )
    parser.add_argument("--seed", type=whole_from(0), default=0, help="of the split and the trials [0]")
