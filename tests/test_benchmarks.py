"""The scripts behind the docs' figures use the package's insides, so a change there can break them unseen."""

import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"


@pytest.mark.parametrize("script", ["belief", "check", "gpu_check", "growth", "record", "results", "sweep"])
def test_a_script_finds_all_that_it_imports(script, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    assert callable(runpy.run_path(str(FOLDER / f"{script}.py"))["main"])
