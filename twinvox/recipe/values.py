"""Parsers of the options' values. Each raises ValueError with the mend."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from twinvox.io.text import parse_number
from twinvox.network.hub import NETWORKS
from twinvox.serving.detector import SIGNAL, SILERO
from twinvox.systems import find_system

IVECTOR, AUTO = "ivector", "auto"
EXTRACTOR_NAMES = (IVECTOR, *NETWORKS)
DETECTOR_NAMES = (AUTO, SIGNAL, SILERO)


def whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d+", text) or not least <= int(text) <= most:
            raise ValueError(f"give a whole number from {least} to {most}")
        return int(text)

    return parse


def real(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not re.fullmatch(r"[-+]?\d*[.,]?\d+(e-?\d+)?", text) or not least <= parse_number(text) <= most:
            raise ValueError(f"give a number from {least:g} to {most:g}")
        return parse_number(text)

    return parse


def or_auto(parse: Callable[[str], float]) -> Callable[[str], float | None]:
    return lambda text: None if text.lower() == AUTO else parse(text)


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"give one of {', '.join(choices)}")
        return text.lower()

    return parse


def switch(text: str) -> bool:
    return one_of("true", "false")(text) == "true"


def several(parse_one: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    return lambda text: tuple(dict.fromkeys(map(parse_one, text.split())))


def seconds(text: str) -> float:
    return real(1, 3600)(text.removesuffix("s"))


def duration(text: str) -> float:
    return float("inf") if text == "full" else seconds(text)


def system(name: str) -> str:
    find_system(name)
    return name


def name_or_network(names: tuple[str, ...]) -> Callable[[str], str | Path]:
    def parse(text: str) -> str | Path:
        if text.lower() in names:
            return text.lower()
        if not text.lower().endswith(".onnx") and "/" not in text:
            raise ValueError(f"give one of {', '.join(names)}, or the path of an .onnx file")
        return Path(text)

    return parse


def rate(text: str) -> int | None:
    return None if one_of("auto", "8000", "16000")(text) == "auto" else int(text)
