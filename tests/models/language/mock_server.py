"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import math
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Response(NamedTuple):
    body: object
    status: int = 200
    headers: dict = {"retry-after-ms": "1"}


def saying(content, *alternatives, tokens=50):
    """A completion. Each of `alternatives` gives the probabilities of one of its tokens, the chosen one first."""
    listed = [[{"token": word, "logprob": math.log(p)} for word, p in choice.items()] for choice in alternatives]
    logprobs = {"content": [{**top[0], "top_logprobs": top} for top in listed]} if listed else None
    choice = {"message": {"role": "assistant", "content": content}, "logprobs": logprobs}
    return Response({"choices": [choice], "usage": {"total_tokens": tokens}})


def by_its_words(prompt):
    news = prompt.partition("News:")[2]
    good = 0.8 if "rose" in news or "raised" in news else 0.1
    return saying("positive", {"positive": good, "negative": 0.9 - good})


class MockServer(ThreadingHTTPServer):
    """Answers each prompt by `reply`, and keeps the requests."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        # A name of its own, since a later server may get the same port.
        self.entry = {"name": "llm", "server": self.address, "model": f"mock-{uuid.uuid4().hex[:6]}"}
        self.reply = by_its_words
        self.requests = []
        self.header_values = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has timed out has gone before its reply."""

    @property
    def prompts(self):
        """Those that hold news."""
        contents = [request["messages"][-1]["content"] for request in self.requests]
        return [content for content in contents if "News:" in content]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        self.server.header_values.update(self.headers.values())
        response = self.server.reply(request["messages"][-1]["content"])
        content = json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(content),
            **response.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
