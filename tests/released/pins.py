"""What is pinned of a release. All of it is read through the public interface, so any version can work it out."""

import inspect
import json
from dataclasses import fields, is_dataclass
from pathlib import Path

import typer

import introcheck as ic
from introcheck.cli import app

HERE, LATEST = Path(__file__).parent, "c413183"
ARCHIVE = HERE / f"{LATEST}.tar.xz"


def of_release(commit):
    return json.loads((HERE / f"{commit}.json").read_text())


def signatures():
    """For each exported name, its parameters: name, kind, and default as text."""

    def parameters(exported):
        if inspect.isclass(exported) and issubclass(exported, Exception):
            return []
        return [
            [each.name, each.kind.name, "required" if each.default is each.empty else _default(each.default)]
            for each in inspect.signature(exported).parameters.values()
        ]

    return {name: parameters(getattr(ic, name)) for name in ic.__all__}


def _default(value):
    if is_dataclass(value):
        return f"a dataclass of {len(fields(value))} fields"
    return "a function" if inspect.isfunction(value) else repr(value)


def flags():
    """For each verb, its arguments and flags with their defaults."""
    return {
        verb: {" ".join(each.opts): str(each.default) for each in command.params}
        for verb, command in typer.main.get_command(app).commands.items()
    }


def json_keys(content, path=""):
    """The path of every key in it."""
    if isinstance(content, dict):
        inner = (found for key, value in content.items() for found in json_keys(value, f"{path}/{key}"))
        return sorted({*(f"{path}/{key}" for key in content), *inner})
    if isinstance(content, list):
        return sorted({found for item in content for found in json_keys(item, path)})
    return []
