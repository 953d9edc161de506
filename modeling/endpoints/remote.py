"""An OpenAI-compatible endpoint as a chat model. Import this on use: the openai package loads slowly."""

import base64
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import replace
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from foundation.errors import UserError
from modeling.chat import ChatRequest, Completion
from modeling.endpoints import faults
from modeling.endpoints.estimates import request_tokens, text_tokens
from modeling.endpoints.keys import read_key
from modeling.endpoints.models import Endpoint

RETRIES = 12  # With the SDK's waits, a little over a minute, or longer if the server says so.
TRIES_TO_FIRST_CONNECT = 3
REASONING_ROOM = 4096  # Tokens.
OPTIONAL_PARAMETERS = ("temperature", "seed", "store")
OTHER_LIMIT_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class RemoteModel:
    """Learns from a server's complaints which parameters it takes. Safe to call from many threads."""

    def __init__(self, endpoint: Endpoint, retries: int = RETRIES, timeout: float = 600) -> None:
        self.endpoint = endpoint
        self.notes: deque[str] = deque(maxlen=20)  # For the job's log.
        self.give_up = threading.Event()  # Ends retrying when the job stops.
        self._key = read_key(endpoint)
        # Some compatible servers ignore the newer name without a word.
        self._limit_name = "max_tokens" if endpoint.base_url else "max_completion_tokens"
        self._rejected: set[str] = set()
        self._reasoning_room = 0
        self._has_answered = False
        self._chat = openai.OpenAI(
            # Never empty, or the SDK would send OPENAI_API_KEY to somebody else's server.
            api_key=self._key or "none",
            base_url=endpoint.address,
            max_retries=retries,
            timeout=openai.Timeout(timeout, connect=10),
            on_retry=self._before_retry,
            http_client=openai.DefaultHttpxClient(
                event_hooks={"response": [self._on_response]},
                follow_redirects=False,  # Faces go only where an admin allowed.
            ),
        ).chat.completions

    @property
    def sees_images(self) -> bool:
        return self.endpoint.allow_images

    def complete(self, requests: Sequence[ChatRequest]) -> Iterator[tuple[int, Completion]]:
        pool = ThreadPoolExecutor(self.endpoint.concurrency)
        try:
            positions = {pool.submit(self.ask, request): place for place, request in enumerate(requests)}
            for future in as_completed(positions):
                yield positions[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def ask(self, request: ChatRequest) -> Completion:
        room = self._reasoning_room
        completion, was_reasoning = self._send(request, room)
        if room or not was_reasoning or completion.ending != "cut off":
            return completion
        self._reasoning_room = REASONING_ROOM
        self.notes.append(f"{self.endpoint} reasons before it replies, so it gets more tokens.")
        again, _ = self._send(request, REASONING_ROOM)
        return replace(
            again,
            input_tokens=completion.input_tokens + again.input_tokens,
            output_tokens=completion.output_tokens + again.output_tokens,
        )

    def _send(self, request: ChatRequest, room: int) -> tuple[Completion, bool]:
        messages: Any = self._messages(request)
        while True:
            optional = {"temperature": request.temperature, "seed": request.seed, "store": False}
            parameters: dict[str, Any] = {
                self._limit_name: request.max_tokens + room,
                **{name: value for name, value in optional.items() if name not in self._rejected},
            }
            try:
                answer = self._chat.create(model=self.endpoint.model, messages=messages, **parameters)
                return self._read(answer, request)
            except openai.APIStatusError as error:
                if ending := faults.ending_of_request(error):
                    return Completion("", ending), False
                if not self._adapt(error, parameters):
                    raise UserError(faults.advice(self.endpoint, error, self._key)) from None
            except (openai.APIConnectionError, CancelledError):
                raise UserError(faults.unreachable(self.endpoint)) from None
            except (openai.APIError, ValueError):
                raise UserError(faults.not_a_chat_server(self.endpoint)) from None

    def _adapt(self, error: openai.APIStatusError, sent: dict[str, Any]) -> bool:
        name = faults.rejected_parameter(error, sent)
        if name in OPTIONAL_PARAMETERS:
            self.notes.append(f"{self.endpoint} does not take `{name}`, so it uses its own default.")
        elif name in OTHER_LIMIT_NAME and faults.says_unsupported(error):
            if OTHER_LIMIT_NAME[name] in self._rejected:
                return False
            self._limit_name = OTHER_LIMIT_NAME[name]
        else:
            return False
        self._rejected.add(name)
        return True

    def _messages(self, request: ChatRequest) -> list[dict[str, Any]]:
        messages: list[dict[str, Any]] = [{"role": m.role, "content": m.text} for m in request.messages]
        if request.image and self.sees_images:
            first = next(message for message in messages if message["role"] == "user")
            address = f"data:image/jpeg;base64,{base64.b64encode(request.image).decode()}"
            first["content"] = [
                {"type": "image_url", "image_url": {"url": address}},
                {"type": "text", "text": first["content"]},
            ]
        return messages

    def _read(self, answer: ChatCompletion, request: ChatRequest) -> tuple[Completion, bool]:
        """The completion, and whether hidden reasoning used some of its tokens."""
        if not isinstance(answer, ChatCompletion) or not isinstance(answer.choices, list):
            raise UserError(faults.not_a_chat_server(self.endpoint))
        choice = next(iter(answer.choices), None)
        message, usage = choice and choice.message, answer.usage
        text, refusal = (message.content or "", message.refusal or "") if message else ("", "")
        if not isinstance(text, str):
            raise UserError(faults.not_a_chat_server(self.endpoint))
        finish = choice and choice.finish_reason
        # A server that reports no usage must still count towards a cap.
        completion = Completion(
            text or refusal,
            input_tokens=(usage and usage.prompt_tokens) or request_tokens(request),
            output_tokens=(usage and usage.completion_tokens) or text_tokens(text),
        )
        if refusal or finish == "content_filter":
            completion = replace(completion, ending="refused")
        elif finish == "length":
            completion = replace(completion, ending="cut off")
        details = usage and usage.completion_tokens_details
        return completion, bool(details and details.reasoning_tokens) or not text

    def _on_response(self, response: Any) -> None:
        self._has_answered = True
        if response.status_code == 429 and faults.is_out_of_quota(response.read().decode(errors="replace")):
            response.headers["x-should-retry"] = "false"  # Waiting does not cure it.

    def _before_retry(self, event: openai.RetryEvent) -> None:
        is_wrong_address = not self._has_answered and event.attempt >= TRIES_TO_FIRST_CONNECT
        if is_wrong_address or self.give_up.is_set():
            raise CancelledError
        trouble = f"answered {event.status_code}" if event.status_code else "did not answer"
        self.notes.append(f"{self.endpoint} {trouble}. Such calls are tried again after a wait.")
