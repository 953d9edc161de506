"""A model whose every answer is stored as it returns."""

import hashlib
import json
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from django.db import transaction

from jobs.context import JobContext
from modeling.chat import ChatModel, ChatRequest, Completion
from modeling.endpoints.connect import chat_model
from modeling.endpoints.lookup import require_prices
from modeling.endpoints.models import Endpoint, StoredCall


class Caller:
    def __init__(
        self, context: JobContext, model: ChatModel, identity: str, endpoint: Endpoint | None = None
    ) -> None:
        """`identity` changes whenever the model's answers would."""
        self.context, self.model, self.identity, self.endpoint = context, model, identity, endpoint

    @property
    def sees_images(self) -> bool:
        return self.model.sees_images

    def complete(self, calls: Sequence[tuple[str, ChatRequest]]) -> Iterator[tuple[int, Completion]]:
        """For (place, request) pairs that do not depend on one another. Yields each one's position."""
        from modeling.endpoints.scripts import run_scripts

        def script(place: str, request: ChatRequest) -> Script[Completion]:
            return (yield Ask(self, place, request))

        return run_scripts(self.context, (script(*call) for call in calls), at_once=len(calls))


def endpoint_caller(context: JobContext, endpoint: Endpoint) -> Caller:
    require_prices(context.payer.spending_cap, endpoint)
    if endpoint.local:
        context.progress(context.job.done, step=f"Loading {endpoint.model}")
    caller = Caller(context, chat_model(endpoint), endpoint.identity, endpoint)
    context.progress(context.job.done, step="")
    return caller


@dataclass(frozen=True)
class Ask:
    """One call. Its `place` in the run keeps equal requests apart, such as a second try."""

    caller: Caller
    place: str
    request: ChatRequest

    @cached_property
    def key(self) -> str:
        image = self.request.image if self.caller.sees_images else None
        request = vars(self.request) | {"image": image and hashlib.sha256(image).hexdigest()}
        whole = json.dumps([self.caller.identity, self.place, request], sort_keys=True, default=vars)
        return hashlib.sha256(whole.encode()).hexdigest()

    def recall(self) -> Completion | None:
        fields = ("text", "ending", "input_tokens", "output_tokens")
        rows: Any = StoredCall.objects.filter(key=self.key).values_list(*fields)
        return next((Completion(*row) for row in rows), None)

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return self.caller.endpoint.price(input_tokens, output_tokens) if self.caller.endpoint else 0.0

    def store(self, completion: Completion) -> Completion:
        """Returns the completion as stored: a database holds neither NUL nor half a character."""
        text = completion.text.replace("\0", "").encode(errors="replace").decode()
        completion = replace(completion, text=text)
        call = StoredCall(key=self.key, endpoint=self.caller.endpoint, place=self.place, **vars(completion))
        tokens = completion.input_tokens, completion.output_tokens
        with transaction.atomic():
            # An attempt that is being taken over may have stored the same call.
            StoredCall.objects.bulk_create([call], ignore_conflicts=True)
            self.caller.context.spend(*tokens, self.cost(*tokens))
        return completion


Result = TypeVar("Result")

# Work of several calls, written in order: `completion = yield Ask(...)`. `run_scripts` runs many at once.
Script = Generator[Ask, Completion, Result]
