"""Named networks, from a stand-in for Hugging Face on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import ENVIRONMENT, lists, run
from networks import write_network

from twinvox.network.hub import NETWORKS

CAMPPLUS = NETWORKS["campplus"]


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        self.send_response(200)
        self.send_header("X-Repo-Commit", CAMPPLUS.revision)
        self.send_header("ETag", f'"{hashlib.sha256(self.server.content).hexdigest()}"')
        self.send_header("Content-Length", len(self.server.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as own:
        own.requests, own.content = [], write_network(tmp_path / "toy.onnx", ("in", "out")).read_bytes()
        threading.Thread(target=own.serve_forever, args=(0.01,)).start()
        yield own
        own.shutdown()


@pytest.fixture
def fetch(hub, checkout, voices, tmp_path):
    """Stage 0's first step, in a checkout whose pin is that of the tiny network."""
    pins = checkout / "twinvox/network/hub.py"
    pins.write_text(pins.read_text().replace(CAMPPLUS.sha256, hashlib.sha256(hub.content).hexdigest()))
    environment = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("HF_")} | {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(tmp_path / "cache"),
        "no_proxy": "127.0.0.1",
    }

    def step(exp, status=0):
        words = [*lists(voices), "--extractor", "campplus", "--exp", tmp_path / exp]
        return run(checkout / "steps/fetch_network.py", *words, env=environment, status=status).said

    return step


def go_offline(hub):
    hub.shutdown()
    hub.server_close()


def test_a_pinned_revision_is_downloaded_once_and_then_serves_offline(fetch, hub, tmp_path):
    assert "Apache 2.0" in fetch("first")
    assert {path for _, path in hub.requests} == {f"/{CAMPPLUS.repository}/resolve/{CAMPPLUS.revision}/{CAMPPLUS.file}"}
    go_offline(hub)
    assert "front end of 3d-speaker" in fetch("second")
    assert (tmp_path / "second/extractor/network/network.onnx").read_bytes() == hub.content


def test_a_wrong_download_is_refused_and_not_kept(fetch, hub):
    right, hub.content = hub.content, hub.content[:-1] + b"!"
    assert "did not match its checksum" in fetch("exp", status=2)
    hub.content = right
    assert "48 dimensions" in fetch("exp")


def test_offline_there_is_one_error_that_names_the_way_out(fetch, hub):
    go_offline(hub)
    *progress, error = fetch("exp", status=2).splitlines()
    assert len(progress) == 2
    assert error.startswith("error: cannot download")
    assert "--extractor FILE.onnx" in error
