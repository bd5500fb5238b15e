"""Puts the verbaliser that an audit trained to a user's own text."""

import sys
from dataclasses import replace
from typing import Any

from introcheck.core.errors import InputError
from introcheck.core.files import as_json
from introcheck.core.trials import Capture, Trial
from introcheck.paradigms.autoencoder import contexts, experiment as autoencoder
from introcheck.paradigms.autoencoder.verbaliser import Verbaliser
from introcheck.report.terminal import say, show_table
from .readers import Trained

LONGEST = 2000


def read(run: Trained, text: str) -> list[dict[str, Any]]:
    """Each token of the text, with what the verbaliser writes of the state after it."""
    if not 0 < len(text.strip()) <= LONGEST:
        raise InputError(f"Give a text of 1 to {LONGEST:,} characters. This one has {len(text.strip()):,}.")
    noted, adapter = run.kept("autoencoder", autoencoder.KEPT)
    subject = run.subject()
    lab = run.lab("autoencoder", subject.adapted(adapter))
    trial = Trial(contexts.reading(lab.prompts, text))
    (result,) = subject.run([replace(trial, captures=[Capture(int(noted["layer"]), text, pool="none")])])
    verbaliser = Verbaliser(int(noted["entry"]), float(noted["length"]), int(noted["reply_tokens"]))
    written = verbaliser.write(lab, "tokens", result.states[0])
    return [
        {"token": token, "explanation": line.strip().partition("\n")[0]}
        for token, line in zip(subject.tokens(trial, text), written["text"], strict=True)
    ]


def show_reading(run: Trained, text: str, json: bool) -> None:
    tokens = read(run, text)
    if json:
        sys.stdout.write(as_json(tokens))
    else:
        show_table(["token", "the verbaliser writes"], ((each["token"], each["explanation"]) for each in tokens))
        say("This is trained decoding, and can invent details. The run's report says how much it recovers.")
