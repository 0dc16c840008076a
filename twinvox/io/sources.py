"""Where audio comes from: a file, a command of wav.scp, or bytes that a program or a pipe hands over."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from twinvox.errors import InputError

STREAM_BYTES = 20 << 30  # the longest recording fits, in 48 kHz float stereo
COPY_BYTES = 1 << 20
ENDED_BY_SIGPIPE = 128 + signal.SIGPIPE
LAST_SUCCEEDED = "\n(the last command succeeded)"


@dataclass(frozen=True)
class Command:
    """A wav.scp entry that ends in `|`. A path is never run, whatever its name."""

    line: str
    folder: Path

    def __str__(self) -> str:
        return f"{self.line} |"


@dataclass(frozen=True)
class Stream:
    """An open file, which is read from where it stands to its end."""

    name: str
    file: IO[bytes]

    def __str__(self) -> str:
        return self.name


Source = Path | Command | Stream


def source_of(entry: str, folder: Path) -> Source:
    return Command(entry[:-1].strip(), folder) if entry.endswith("|") else folder / entry


@dataclass(frozen=True)
class Opened:
    file: IO[bytes]  # it has a descriptor, and can seek
    cut_on_purpose: bool = False  # by `head`, say; its header then claims more than there is


def _run(command: Command, output: IO[bytes]) -> bool:
    """Whether the pipe's end stopped reading early, which is no fault of the commands before it."""
    script = f"""ulimit -f {STREAM_BYTES >> 10} 2>/dev/null; unset CDPATH
        {command.line}
        status=$? each=${{PIPESTATUS[*]}}
        [ "${{each##* }}" != 0 ] || printf %s '{LAST_SUCCEEDED}' >&2
        exit $status"""
    words = ["bash", "-o", "pipefail", "-c", script]
    result = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, cwd=command.folder)
    said = result.stderr.decode(errors="replace")
    ignored_the_signal = said.endswith(LAST_SUCCEEDED) and "Broken pipe" in said  # as ffmpeg and Python do
    if result.returncode not in (0, ENDED_BY_SIGPIPE) and not ignored_the_signal:
        cause = " ".join(said.removesuffix(LAST_SUCCEEDED).split())[-300:]
        raise InputError(f"{command}: decoding ended with status {result.returncode}: {cause}")
    return result.returncode != 0


def _copy(stream: Stream, output: IO[bytes]) -> None:
    while block := stream.file.read(COPY_BYTES):
        output.write(block)
        if output.tell() > STREAM_BYTES:
            raise InputError(f"{stream}: more than {STREAM_BYTES >> 30} GiB. Split the recording.")


@contextmanager
def open_source(source: Source) -> Iterator[Opened]:
    if isinstance(source, Path):
        # By its descriptor, so that no decoder sees its name, and guesses a format from that.
        with open(source, "rb") as named, open(named.fileno(), "rb", closefd=False) as file:
            if file.seekable():
                yield Opened(file)
            else:
                with open_source(Stream(os.fspath(source), file)) as opened:
                    yield opened
        return
    with tempfile.TemporaryFile() as copy:
        if isinstance(source, Stream):
            _copy(source, copy)
        yield Opened(copy, isinstance(source, Command) and _run(source, copy))
