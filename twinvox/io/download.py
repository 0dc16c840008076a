"""Fetch a corpus with curl, which continues a broken download where it stopped, and unpack it."""

import hashlib
import shutil
import subprocess
import sys
import tarfile
import zlib
from pathlib import Path

from twinvox.errors import InputError

TIMEOUT_SECONDS = 60
CANNOT_CONTINUE = 33  # curl's exit status when the server sends only whole files
ALL_HERE = "416"  # HTTP's status when no byte is left to send
ELSEWHERE = "name a mirror with --corpus-url, or a copy of your own with --corpus-dir."


def _curl(url: str, partial: Path) -> subprocess.CompletedProcess[str]:
    """Its standard output is the HTTP status, a space, and the cause of any failure."""
    command = [
        *("curl", "--fail", "--location", "--globoff", "--continue-at", "-"),
        *("--connect-timeout", str(TIMEOUT_SECONDS), "--speed-time", str(TIMEOUT_SECONDS)),
        "--progress-bar" if sys.stderr.isatty() else "--silent",
        *("--write-out", "%{http_code} %{errormsg}", "--output", str(partial), "--url", url),
    ]
    try:
        return subprocess.run(command, stdout=subprocess.PIPE, text=True)
    except FileNotFoundError:
        raise InputError(f"cannot download {url}: curl is not on PATH. Install it, or give --corpus-dir.") from None


def download(url: str, target: Path, md5: str | None) -> None:
    partial = target.with_name(f"{target.name}.part")
    fetched = _curl(url, partial)
    if fetched.returncode == CANNOT_CONTINUE:
        partial.unlink()
        fetched = _curl(url, partial)
    status, _, cause = fetched.stdout.partition(" ")
    if fetched.returncode and status != ALL_HERE:
        raise InputError(f"cannot download {url}: {cause}. Run again to continue, {ELSEWHERE}")
    with open(partial, "rb") as file:
        intact = md5 in (None, hashlib.file_digest(file, "md5").hexdigest())
    if not intact:
        partial.unlink()
        raise InputError(f"{url} did not match its checksum. Run again to download it afresh, {ELSEWHERE}")
    partial.replace(target)


def unpack(archive: Path, folder: Path) -> None:
    """The archive goes either way: it is unpacked, or it is damaged."""
    try:
        shutil.unpack_archive(archive, folder, filter="data")
    except (tarfile.TarError, shutil.ReadError, EOFError, zlib.error) as error:
        archive.unlink()
        raise InputError(f"{archive} is damaged ({error}). Run again to download it afresh, {ELSEWHERE}") from None
    archive.unlink()
