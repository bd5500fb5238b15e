"""What is pinned of a release. All of it is read through the public interface, so any version can work it out."""

import hashlib
import inspect
import json
from dataclasses import fields, is_dataclass

import pandas as pd
import typer

import introcheck as ic
from introcheck.cli import app


def digest(content):
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]


def stages(folder, paradigm):
    """The tables that have a row for each trial asked."""
    files = json.loads((folder / "run.json").read_text())["paradigms"][paradigm]["tables"]
    tables = {name: pd.read_parquet(folder / file) for name, file in sorted(files.items())}
    return {name: table for name, table in tables.items() if {"key", "logprobs"} <= set(table) and len(table)}


def trial_digests(folder, paradigm, only=None):
    """Of the keys, the rendered prompts and the tags of its trials, each in order and under its stage's name."""
    prompts = pd.read_parquet(folder / "trials", columns=["key", "prompt"]).set_index("key")["prompt"].to_dict()
    asked = {name: table for name, table in stages(folder, paradigm).items() if only is None or name in only}
    tags = {name: table.columns[: table.columns.get_loc("key")] for name, table in asked.items()}
    return {
        "keys": digest({name: table["key"].tolist() for name, table in asked.items()}),
        "prompts": digest({name: [prompts[key] for key in table["key"]] for name, table in asked.items()}),
        "tags": digest({name: table[sorted(tags[name])].to_dict("list") for name, table in asked.items()}),
    }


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
    return f"a dataclass of {len(fields(value))} fields" if is_dataclass(value) else repr(value)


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
