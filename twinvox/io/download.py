"""Fetch and unpack a corpus. A broken download continues where it stopped."""

import hashlib
import shutil
import tarfile
import urllib.error
import urllib.request
import zlib
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path

from twinvox.errors import InputError
from twinvox.progress import progress_bar

TIMEOUT_SECONDS = 60


def _fetch(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        have = have if response.status == HTTPStatus.PARTIAL_CONTENT else 0
        total = have + response.length if response.length else None
        with (
            open(partial, "ab" if have else "wb") as file,
            progress_bar(partial.stem, total, initial=have, unit="B", unit_scale=True) as bar,
        ):
            while block := response.read(1 << 20):
                bar.update(file.write(block))
        if response.length:
            raise ConnectionError("the connection broke")


def download(url: str, target: Path, md5: str | None) -> None:
    partial = target.with_name(f"{target.name}.part")
    try:
        _fetch(url, partial)
    except (urllib.error.URLError, ConnectionError, TimeoutError, HTTPException) as error:
        if getattr(error, "code", None) != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # that one means it is all here
            raise InputError(f"cannot download {url}: {error}. Run again to continue, or give --corpus-dir.") from None
    with open(partial, "rb") as file:
        intact = md5 in (None, hashlib.file_digest(file, "md5").hexdigest())
    if not intact:
        partial.unlink()
        raise InputError(f"{url} did not match its checksum. Run again to download it afresh.")
    partial.replace(target)


def unpack(archive: Path, folder: Path) -> None:
    """The archive goes either way: it is unpacked, or it is damaged."""
    try:
        shutil.unpack_archive(archive, folder, filter="data")
    except (tarfile.TarError, shutil.ReadError, EOFError, zlib.error) as error:
        archive.unlink()
        raise InputError(f"{archive} is damaged ({error}). Run again to download it afresh.") from None
    archive.unlink()
