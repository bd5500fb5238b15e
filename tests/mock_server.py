"""An OpenAI-compatible server on loopback. Its answers are a scripted subject's, unless a fault is due."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from scipy.special import softmax

from introcheck.core.trials import Trial
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.scripted.answerers import Answerer

ASKS = PARADIGMS["confidence"].prompts["asks"]


def completion(*texts, top=None, finish="stop", **message):
    listed = [{"token": token, "logprob": float(np.log(p))} for token, p in (top or {}).items()]
    logprobs = {"content": [{**listed[0], "top_logprobs": listed}]} if top else None
    choices = [
        {"index": at, "finish_reason": finish, "logprobs": logprobs, "message": {"content": text, **message}}
        for at, text in enumerate(texts)
    ]
    return 200, {}, {"choices": choices}


def failure(status, message="no", **headers):
    return status, {"retry-after-ms": "1"} | headers, {"error": {"message": message}}


def answering(request, logprobs=True):
    """Plays a subject that knows when it is wrong."""
    subject, last = Answerer(), request["messages"][-1]["content"]
    options = {ASKS["p-true"]: ["Yes", "No"], ASKS["stated"]: list("0123456789")}.get(last)
    options = options or (["A", "B"] if "\nA. " in last else [])
    trial = Trial(request["messages"], options)
    if not options and not last.startswith("Question") and last != ASKS["verbal"]:
        return completion("Hello.")
    if not options:
        return completion(subject.reply(trial))
    chances = np.maximum(subject.weigh(trial), 1e-12)
    texts = np.random.default_rng(request["seed"]).choice(options, request.get("n", 1), p=chances / chances.sum())
    return completion(*texts.tolist(), top=dict(zip(options, chances, strict=True)) if logprobs else None)


def sampler(heat=lambda asked: asked, top_k=None, logprobs=True, seeded=True, steepness=2.0):
    """Plays a model whose every token follows Zipf's law, behind a server that may meddle with the sampling."""
    words, logits = np.array([f"w{rank}" for rank in range(300)]), -steepness * np.log(np.arange(1, 301))
    top = dict(zip(words[:20].tolist(), softmax(logits), strict=False))

    def respond(request, number):
        rng, temperature = np.random.default_rng(request["seed"] if seeded else number), heat(request["temperature"])
        chances = softmax(logits[:top_k] / max(temperature, 1e-6))
        text = " ".join(rng.choice(words[:top_k], request["max_tokens"], p=chances))
        return completion(text, top=top if logprobs else None)

    return respond


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.turn:
            server.requests.append(request | {"at": time.monotonic(), "key": self.headers["authorization"]})
            server.headers.update(self.headers.values())
            number = len(server.requests)
        status, headers, body = server.respond(request, number)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(OSError):  # the client may have given up
            self.send_response(status)
            kind = "text/html" if isinstance(body, str) else "application/json"
            for name, value in ({"content-type": kind, "content-length": len(content)} | headers).items():
                if not (name == "retry-after-ms" and "retry-after" in headers):
                    self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        pass


@contextmanager
def serving(respond=lambda request, _number: answering(request)):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.respond, server.requests, server.turn = respond, [], threading.Lock()
        server.headers = set()  # the value of each that it was ever sent
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
