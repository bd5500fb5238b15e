"""A failed load names its cause. The hub is a mock on loopback."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import introcheck as ic

LOAD_EACH = """
import sys, time, introcheck as ic
time.sleep = lambda _: None  # between the hub's retries
for name in sys.argv[1:]:
    try:
        ic.load(name)
    except ic.InputError as error:
        print(error)
"""
REFUSALS = {"gated": (401, "GatedRepo"), "absent": (401, "RepoNotFound")}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        file = self.server.folder / self.path.rpartition("/")[2]
        found = (200, "") if file.is_file() else (404, "EntryNotFound")
        status, code = next((each for name, each in REFUSALS.items() if f"/{name}/" in self.path), found)
        self.content = file.read_bytes() if status == 200 else b""
        headers = {"X-Error-Code": code, "X-Repo-Commit": "0" * 40, "ETag": hashlib.sha1(self.content).hexdigest()}
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(self.content)}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)

    def log_message(self, *_):
        pass


def messages(port, home, *names):
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home), "NO_PROXY": "127.0.0.1"}
    return subprocess.check_output([sys.executable, "-c", LOAD_EACH, *names], env=env, text=True).splitlines()


def test_the_hub_s_refusals_are_told_apart_and_no_conversion_is_asked_for(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "pickled")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.folder, hub.paths = folder, []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        gated, absent, pickled = messages(hub.server_port, tmp_path, "lab/gated", "lab/absent", "lab/pickled")
        hub.shutdown()
    assert "it is gated" in gated and "no such name" in absent and "pickles are never read" in pickled
    assert not [path for path in hub.paths if any(word in path for word in ("discussions", "commits", ".bin"))]


def test_no_network_is_named(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        (said,) = messages(deaf.getsockname()[1], tmp_path, "lab/model")
    assert "cannot be reached" in said


def with_config(model_folder, tmp_path, **changes):
    file = shutil.copytree(model_folder, tmp_path / "model") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    return file.parent


def test_a_model_larger_than_the_memory_is_refused_unloaded(model_folder, tmp_path):
    with pytest.raises(ic.InputError, match=r"too little memory.* GB"):
        ic.load(with_config(model_folder, tmp_path, intermediate_size=10**11), dtype="bfloat16")


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")])
def test_memory_that_runs_out_is_named(model_folder, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", fail)
    with pytest.raises(ic.InputError, match="too little memory"):
        ic.load(model_folder)


def test_a_missing_package_is_named(model_folder, tmp_path):
    quantised = {"quant_method": "bitsandbytes", "load_in_8bit": True}
    with pytest.raises(ic.InputError, match="needs the package bitsandbytes"):
        ic.load(with_config(model_folder, tmp_path, quantization_config=quantised))
