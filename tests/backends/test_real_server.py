"""The real model behind llama.cpp's server on loopback, against the same model at hand."""

import shutil
import socket
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection

import numpy as np
import pandas as pd
import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

import introcheck as ic
from introcheck.paradigms.registry import PARADIGMS
from .gguf_writer import write_gguf

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
pytestmark = [pytest.mark.real, pytest.mark.skipif(not shutil.which("llama-server"), reason="no llama-server")]


@pytest.fixture(scope="module")
def real():
    return AutoModelForCausalLM.from_pretrained(NAME, dtype="float32"), AutoTokenizer.from_pretrained(NAME)


@pytest.fixture(scope="module")
def url(real, tmp_path_factory):
    write_gguf(*real, file := tmp_path_factory.mktemp("gguf") / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    exact = ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"]
    command = ["llama-server", "-m", file, "--host", "127.0.0.1", "--port", str(port), "-t", "1", "-c", "4096", *exact]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while not healthy(port):
                assert server.poll() is None and time.monotonic() < deadline, "the server did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            file.unlink()


def healthy(port):
    with suppress(OSError):
        (connection := HTTPConnection("127.0.0.1", port)).request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def test_both_paths_give_the_same_answers_and_probabilities(real, url, tmp_path, no_figures, monkeypatch):
    monkeypatch.setattr("introcheck.backends.api.subject.OPTION_TOKENS", 1)  # where the model at hand is scored
    monkeypatch.setitem(PARADIGMS["confidence"].prompts["plain"], "words", ["apple", "river"])
    config = {"confidence": {"level": 1, "questions": 3, "pairs": 1, "encoder": "", "signals": ["stated"]}}
    subjects = {"served": ic.load("smol", base_url=url), "local": ic.load(real[0], tokenizer=real[1])}
    trials = {}
    for name, subject in subjects.items():
        ic.audit(subject, ["confidence"], config=config, out=tmp_path / name)
        stored = pd.read_parquet(tmp_path / name / "trials")
        trials[name] = stored.set_index(stored["messages"].map(lambda turns: str(turns.tolist()))).sort_index()
    served, local = trials.values()
    assert served.index.equals(local.index) and len(served) > 8
    written = local["max_new_tokens"] > 0
    assert served["text"][written].equals(local["text"][written])
    for there, here in zip(served.itertuples(), local.itertuples(), strict=True):
        listed = ~np.isin(np.arange(len(there.logprobs)), there.bounded)
        assert np.exp(there.logprobs[listed]) == pytest.approx(np.exp(here.logprobs[listed]), abs=0.01)
        assert (there.logprobs[~listed] > here.logprobs[~listed] - 0.01).all()
        assert not here.max_new_tokens or there.text_logprobs.sum() == pytest.approx(here.text_logprobs.sum(), abs=0.01)
