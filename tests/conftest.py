import gc
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from huggingface_hub import constants
from hypothesis import HealthCheck, settings

import introcheck as ic
from introcheck.backends.hf import encoder
from introcheck.cli import main
from introcheck.report import page
from introcheck.report.browser import Browser
from introcheck.validation.scripted.readers import encode_as_words
from . import tiny

os.environ["COLUMNS"] = "160"
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Searching the libraries' own objects for garbage, again and again, would take a tenth of the time."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def own_assets(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path_factory.mktemp("assets")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Only a power cut could tell."""

    def unsynced(*arguments, connect=sqlite3.connect, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA synchronous = OFF")
        return database

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        patch.setattr(sqlite3, "connect", unsynced)
        yield


@pytest.fixture(scope="session")
def tokenizer():
    return tiny.tokenizer()


@pytest.fixture(scope="session")
def model():
    return tiny.model()


@pytest.fixture(scope="session")
def subject(model, tokenizer):
    return ic.load(model, tokenizer=tokenizer)


@pytest.fixture(scope="session")
def model_folder(model, tokenizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "tiny"
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def small_config(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "small.toml"
    sections = [
        f"[{paradigm}]\n" + "".join(f"{name} = {value!r}\n" for name, value in section.items())
        for paradigm, section in tiny.SMALL.items()
    ]
    path.write_text("\n".join(sections))
    return path


@pytest.fixture
def offline_encoder(monkeypatch):
    monkeypatch.setattr(encoder, "encode", lambda _name, texts: encode_as_words(texts))


@pytest.fixture
def no_figures(monkeypatch):
    """For tests that never look at the figures, which take seconds to draw."""
    monkeypatch.setattr(page, "render", lambda _chart: {"svg": b""})


@pytest.fixture
def bare_page(no_figures, monkeypatch):
    """For tests that never open the page's browser of trials either."""
    monkeypatch.setattr(Browser, "of", lambda *_: Browser())


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and gives its exit code, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def refused(cli):
    """Runs a command that must stop with exit 2 and one line, and gives that line."""

    def run(*arguments):
        code, out, err = cli(*arguments)
        assert (code, out) == (2, "")
        (line,) = err.splitlines()
        return line

    return run


@pytest.fixture(scope="session")
def published():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published data is not beside the checkout")
    return folder


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Puts the folders that a release wrote in the working directory."""
    monkeypatch.chdir(tmp_path)
    return lambda release: shutil.unpack_archive(
        Path(__file__).parent / "released" / f"{release}.tar.xz", filter="data"
    )
