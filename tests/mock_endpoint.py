"""An OpenAI-compatible server on loopback, whose replies a test chooses.

with MockEndpoint(lambda request: yes_no(0.9)) as server:
    answers.Endpoint(server.url, "model").probe("Is it?")
"""

import json
import math
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    """`body` is bytes, or anything JSON can hold. `drip` is the pause between its bytes."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    drip: float = 0.0


def prompt_of(request):
    return request["messages"][-1]["content"]


def text(*contents, tokens=10, finish="stop"):
    """One choice for each text, at a cost of `tokens` in all."""
    choices = [{"message": {"content": c}, "finish_reason": finish} for c in contents]
    usage = {"prompt_tokens": tokens - 1, "completion_tokens": 1, "total_tokens": tokens}
    return Reply({"choices": choices, "usage": usage})


def logprobs(top, tokens=10):
    """A one-token reply, from a mapping of tokens to log-probabilities."""
    listed = [{"token": token, "logprob": value} for token, value in top.items()]
    reply = text(listed[0]["token"], tokens=tokens)
    reply.body["choices"][0]["logprobs"] = {"content": [{**listed[0], "top_logprobs": listed}]}
    return reply


def yes_no(chance, tokens=10):
    return logprobs({"Yes": math.log(chance), "No": math.log1p(-chance)}, tokens)


def error(status, message="It failed.", headers=None):
    return Reply({"error": {"message": message}}, status, headers or {})


class MockEndpoint(ThreadingHTTPServer):
    """`respond` takes a request's JSON and returns a `Reply`, or a string for plain text."""

    request_queue_size = 64

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.url = respond, f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers = [], []
        self.active = self.most_active = 0
        self.lock, self.ended = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.headers.append(self.headers)
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        reply = server.respond(request)
        reply = text(reply) if isinstance(reply, str) else reply
        server.ended.wait(reply.delay)
        with server.lock:
            server.active -= 1
        try:
            self._send(reply)
        except ConnectionError:
            self.close_connection = True

    def _send(self, reply):
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in [bytes([byte]) for byte in body] if reply.drip else [body]:
            self.wfile.write(piece)
            self.server.ended.wait(reply.drip)

    def log_message(self, *_):
        pass
