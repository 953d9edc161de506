"""An OpenAI-compatible server on the loopback whose answers a test scripts. Its texts are model-written.

    with ScriptedServer(lambda call: "Hello.") as server:
        endpoint = server.endpoint("name", allow_images=True)
        ...
        assert len(server.calls) == 8

A script takes a Call, and returns text, `reply(...)` or `failure(...)`.
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    number: int  # From 0, in order of arrival.
    body: dict
    key: str
    answered: bool = False

    @property
    def parts(self):
        contents = [message["content"] for message in self.body["messages"]]
        return [part for each in contents for part in (each if isinstance(each, list) else [{"text": each}])]

    @property
    def text(self):
        return "\n".join(part["text"] for part in self.parts if "text" in part)

    @property
    def has_image(self):
        return any("image_url" in part for part in self.parts)


@dataclass
class Answer:
    body: dict | str
    status: int = 200
    headers: dict = field(default_factory=dict)


def reply(text, finish_reason="stop", refusal=None, input_tokens=100, output_tokens=20, reasoning_tokens=0):
    message = {"role": "assistant", "content": text, "refusal": refusal}
    usage = {
        "prompt_tokens": input_tokens,
        "completion_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens,
        "completion_tokens_details": {"reasoning_tokens": reasoning_tokens},
    }
    choices = [{"index": 0, "message": message, "finish_reason": finish_reason}]
    return Answer({"id": "scripted", "object": "chat.completion", "choices": choices, "usage": usage})


def failure(status, code=None, message="Scripted failure.", retry_after=0.01):
    error = {"message": message, "type": code, "code": code}
    return Answer({"error": error}, status, {"retry-after-ms": str(retry_after * 1000)})


def numbered(call):
    return f"This is answer {call.number}."


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script=numbered, seconds=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.seconds = script, seconds
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls = []
        self.open_calls = self.most_at_once = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def endpoint(self, name="scripted", **fields):
        from modeling.endpoints.models import Endpoint

        return Endpoint.objects.create(name=name, base_url=self.url, **{"model": name, **fields})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # Tests kill callers.
            super().handle()

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            call = Call(
                len(server.calls), body, self.headers.get("Authorization", "").removeprefix("Bearer ")
            )
            server.calls.append(call)
            server.open_calls += 1
            server.most_at_once = max(server.most_at_once, server.open_calls)
        time.sleep(server.seconds)
        answer = server.script(call)
        with server.lock:
            server.open_calls -= 1
        if not isinstance(answer, Answer):
            answer = reply(answer)
        is_json = isinstance(answer.body, dict)
        content = (json.dumps(answer.body) if is_json else answer.body).encode()
        self.send_response(answer.status)
        kind = "application/json" if is_json else "text/html"
        for name, value in {"Content-Type": kind, "Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        call.answered = True

    def log_message(self, *_):
        pass
