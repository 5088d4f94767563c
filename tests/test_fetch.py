"""The workflow's download step, against a local server."""

import hashlib
import importlib.util
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "fetch_data.py"


@pytest.fixture
def fetch(tmp_path):
    """The script, made to expect the files in tmp_path/source."""
    spec = importlib.util.spec_from_file_location("fetch_data", SCRIPT)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    (tmp_path / "source" / "14res").mkdir(parents=True)
    for part in module.PARTS:
        name = f"14res/{part}_triplets.txt"
        assert name in module.CHECKSUMS
        (tmp_path / "source" / name).write_text(part)
        module.CHECKSUMS[name] = hashlib.sha256(part.encode()).hexdigest()
    return module.main


@pytest.fixture(params=["server", "folder"])
def source(request, tmp_path, monkeypatch):
    if request.param == "folder":
        yield str(tmp_path / "source")
        return
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "source")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_files_arrive(fetch, source, tmp_path):
    fetch("14res", source, tmp_path / "out")
    assert (tmp_path / "out" / "dev.txt").read_text() == "dev"


def test_a_wrong_checksum_leaves_nothing(fetch, source, tmp_path):
    (tmp_path / "source" / "14res" / "test_triplets.txt").write_text("changed")
    with pytest.raises(SystemExit, match="test_triplets.txt does not have the checksum"):
        fetch("14res", source, tmp_path / "out")
    assert not (tmp_path / "out").exists()
