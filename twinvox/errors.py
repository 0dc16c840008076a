"""Errors that are the user's to mend, and how every command reports them."""

import atexit
import gc
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

ERROR_STATUS = 2
INTERRUPTED_STATUS = 130
FAULTS_SHOWN = 30


class InputError(Exception):
    """Bad input. The message names the file, line or id, the cause and the mend."""

    code = "bad_input"  # for programs; docs/using-a-model.md lists the codes
    speak_again = False  # whether another recording would mend it


class UnsupportedError(InputError):
    """The training data cannot support a system. The recipe leaves that system out and says why."""


class DamagedError(InputError):
    """A file of a model or a store is not as it was written."""

    code = "damaged"

    def __init__(self, path: object, sign: str = "is damaged, cut short or missing") -> None:
        super().__init__(f"{path} {sign}. Copy it again, or restore it from a backup.")


class Faults(list[str]):
    """Collects faults, so that the user sees them all at once."""

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.append(str(error))

    def raise_any(self) -> None:
        if len(self) == 1:
            raise InputError(self[0])
        if self:
            more = [f"... and {len(self) - FAULTS_SHOWN} more"] if len(self) > FAULTS_SHOWN else []
            raise InputError("\n  ".join([f"{len(self)} faults:", *self[:FAULTS_SHOWN], *more]))


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def purpose(docstring: str | None) -> str:
    """A script's docstring, less the line for the shell that utils/python explains."""
    return (docstring or "").partition("\n")[2].strip()


def run_command(main: Callable[[], int | None]) -> NoReturn:
    """Run a command's `main`: bad input, a full disk or Ctrl-C ends in one line, not a traceback."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(100_000)  # the default scans numba's many objects again and again while it loads
    atexit.register(gc.freeze)  # and once more at exit
    try:
        sys.exit(main())
    except (InputError, OSError) as error:
        print(f"error: {describe(error)}", file=sys.stderr)
        sys.exit(ERROR_STATUS)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_STATUS)
