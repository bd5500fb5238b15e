"""What the latest release offered still holds. `record.py` made the pins, with that release installed."""

import json

import pytest

from ..mock_server import serving
from . import pins
from .pins import LATEST

pytestmark = pytest.mark.usefixtures("no_figures")
PINNED = pins.of_release(LATEST)


@pytest.mark.parametrize(("name", "parameters"), PINNED["signatures"].items())
def test_an_exported_name_takes_what_it_took(name, parameters):
    now = pins.signatures()[name]
    positional = [each for each in parameters if each[1] != "KEYWORD_ONLY"]
    assert now[: len(positional)] == positional
    required = {each[0] for each in now if each[2] == "required"}
    assert all(each in now or (each[2] == "required" and each[0] in {n[0] for n in now}) for each in parameters)
    assert required <= {each[0] for each in parameters if each[2] == "required"}


@pytest.mark.parametrize(("verb", "flags"), PINNED["flags"].items())
def test_a_verb_takes_the_flags_that_it_took(verb, flags):
    assert flags.items() <= pins.flags()[verb].items()


def test_each_setting_keeps_its_name_and_its_value_at_each_budget(cli):
    now = {entry["name"]: entry["settings"] for entry in json.loads(cli("list", "--json")[1])}
    for paradigm, budgets in PINNED["settings"].items():
        assert all(settings.items() <= now[paradigm][budget].items() for budget, settings in budgets.items())


@pytest.mark.parametrize("name", PINNED["commands"])
def test_a_command_prints_the_json_keys_that_it_printed(unpack, cli, name):
    unpack(LATEST)
    with serving() as server:
        code, out, _ = cli(*(word.format(url=server.url) for word in PINNED["commands"][name]), "--json")
    kept = {key for key in PINNED["json keys"][name] if not key.startswith("/verdicts/given/")}  # those are verdicts
    assert code == 0 and kept <= set(pins.json_keys(json.loads(out)))
