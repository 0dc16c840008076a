"""Options as they are written: on a command line, or in a file of conf/."""

import difflib
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from twinvox.errors import InputError
from twinvox.io.text import read_lines
from twinvox.recipe.settings import OPTIONS, Settings, flag

Given = tuple[str, str, str]  # an option's name, its text, and the folder that a relative path starts from


def parse_value(given: Given) -> Any:
    name, text, folder = given
    if not text and Settings.__dataclass_fields__[name].default in (None, ()):
        return Settings.__dataclass_fields__[name].default
    try:
        if not text.strip():
            raise ValueError("it needs a value")
        value = OPTIONS[name]["parse"](text)
    except ValueError as error:
        raise InputError(f"{flag(name)} '{text}': {error}.") from None
    return Path(os.path.abspath(Path(folder, os.path.expanduser(value)))) if isinstance(value, Path) else value


def parse_words(words: Sequence[str], folder: str) -> list[Given]:
    """Both `--option value` and `--option=value`."""
    given, remaining = [], iter(words)
    for word in remaining:
        option, equals, value = word.partition("=")
        name = option.removeprefix("--").replace("-", "_")
        if name not in OPTIONS or not option.startswith("--"):
            close = difflib.get_close_matches(name, OPTIONS, 1)
            hint = (
                f"Did you mean {flag(close[0])}?"
                if close
                else 'Quote a list, as in --test-durations "10 5"; see --help.'
            )
            raise InputError(f"unknown option '{option}'. {hint}")
        if not equals and (value := next(remaining, "--")).startswith("--"):
            raise InputError(f"{option} needs a value.")
        given.append((name, value, folder))
        parse_value(given[-1])
    return given


def read_config(path: Path, folder: str) -> list[Given]:
    """Kaldi's format: one `--option=value` a line, and comments after `#`."""
    given = []
    for number, line in read_lines(path):
        if text := re.sub(r"(^|\s)#.*", "", line).strip():
            option, value = re.split(r"\s*=\s*|\s+|$", text, maxsplit=1)
            try:
                value = shlex.split(value)[0] if value[:1] in ("'", '"') else value
                given += parse_words([f"{option}={value}"], folder)
                if given[-1][0] in ("config", "exp"):
                    raise ValueError(f"give {option} on the command line.")
            except (InputError, ValueError) as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    return given
