"""Against a server on loopback."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from helpers import ENVIRONMENT, run

from twinvox.errors import InputError
from twinvox.io.download import download, unpack


def packed(name):
    content = np.random.default_rng(0).bytes(50_000)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


ARCHIVE = packed("LibriSpeech/a.flac")
MD5 = hashlib.md5(ARCHIVE).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/gone":
            self.send_error(404)
            return
        if self.path == "/moved":
            self.send_response(302)
            self.send_header("Location", "/")
            self.end_headers()
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.server.takes_ranges
        self.server.starts.append(start)
        self.send_response(416 if start == len(ARCHIVE) else 206 if start else 200)
        if start:
            span = "*" if start == len(ARCHIVE) else f"{start}-{len(ARCHIVE) - 1}"
            self.send_header("Content-Range", f"bytes {span}/{len(ARCHIVE)}")
        self.send_header("Content-Length", len(ARCHIVE) - start)
        self.end_headers()
        self.wfile.write(ARCHIVE[start : self.server.breaks_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as own:
        own.url, own.starts, own.breaks_at, own.takes_ranges = f"http://127.0.0.1:{own.server_port}", [], None, True
        threading.Thread(target=own.serve_forever, args=(0.01,)).start()
        yield own
        own.shutdown()


@pytest.mark.parametrize(("takes_ranges", "starts"), [(True, [0, 20_000]), (False, [0, 0, 0])])
def test_a_broken_download_continues(server, tmp_path, takes_ranges, starts):
    server.breaks_at, server.takes_ranges = 20_000, takes_ranges
    with pytest.raises(InputError, match="Run again to continue"):
        download(server.url, tmp_path / "a.tar.gz", MD5)
    server.breaks_at = None
    download(server.url, tmp_path / "a.tar.gz", MD5)
    assert server.starts == starts
    unpack(tmp_path / "a.tar.gz", tmp_path)
    assert (tmp_path / "LibriSpeech/a.flac").stat().st_size == 50_000


def test_a_whole_part_needs_only_its_checksum(server, tmp_path):
    (tmp_path / "a.tar.gz.part").write_bytes(ARCHIVE)
    download(server.url, tmp_path / "a.tar.gz", MD5)
    assert (tmp_path / "a.tar.gz").read_bytes() == ARCHIVE


def test_a_redirection_is_followed_into_a_folder_of_any_name(server, tmp_path):
    (folder := tmp_path / "-é [1] #1 $x").mkdir()
    download(f"{server.url}/moved", folder / "a.tar.gz", MD5)
    assert (folder / "a.tar.gz").read_bytes() == ARCHIVE


def test_an_error_page_is_one_error_and_no_archive(server, tmp_path, capfd):
    with pytest.raises(InputError, match=r"cannot download .*/gone: .*404.*--corpus-url.*--corpus-dir"):
        download(f"{server.url}/gone", tmp_path / "a.tar.gz", None)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_without_curl_the_error_says_to_install_it(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="curl is not on PATH"):
        download(server.url, tmp_path / "a.tar.gz", MD5)


def test_the_recipe_asks_the_mirror_and_refuses_a_wrong_checksum(server, checkout, tmp_path):
    said = run(
        checkout / "run.sh",
        "--corpus",
        "libri",
        "--corpus-url",
        server.url,
        status=2,
        env=ENVIRONMENT | {"no_proxy": "127.0.0.1"},
    ).said
    assert f"{server.url}/31/train-clean-5.tar.gz did not match its checksum" in said
    assert not list((checkout / "exp/downloads").glob("*.gz*"))


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    (tmp_path / "a.tar.gz").write_bytes(packed("../outside"))
    with pytest.raises(InputError, match="damaged"):
        unpack(tmp_path / "a.tar.gz", tmp_path / "inside")
    assert not (tmp_path / "outside").exists()
