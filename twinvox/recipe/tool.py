"""What the scripts in utils/ share."""

import argparse
from pathlib import Path

from twinvox.errors import purpose
from twinvox.features.frontend import FrontEnd
from twinvox.features.mfcc import Mfcc
from twinvox.features.vad import VqVad
from twinvox.recipe.configuration import defaults
from twinvox.recipe.option_words import parse_value


def tool_parser(docstring: str | None, **paths: str) -> argparse.ArgumentParser:
    """`paths` are the positional arguments, with their help."""
    parser = argparse.ArgumentParser(
        description=purpose(docstring), formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name, text in paths.items():
        parser.add_argument(name, type=Path, metavar=name.upper(), help=text)
    return parser


def default_front_end(root: Path, rate: int) -> FrontEnd:
    conf = {given[0]: parse_value(given) for given in defaults(root)}
    mfcc = Mfcc(rate, conf["num_ceps"], conf["num_mel_bins"], conf["low_freq"], min(conf["high_freq"], 0))
    return FrontEnd(mfcc, VqVad(conf["vad_floor"], conf["vad_hangover"]))
