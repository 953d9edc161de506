"""The therapist of a synthesized dialogue, who sees the face and is told its expression in round 1."""

from collections.abc import Sequence

from annotation.corpus.models import Case
from annotation.corpus.turns import THERAPIST, Turn
from modeling.chat import ChatRequest, Message
from modeling.conversation import ROLE_PLAY_TEMPERATURE, RolePlayer, Speaker, as_messages, with_cue
from modeling.endpoints.calls import Caller
from modeling.prompts import Prompts, fill

THERAPIST_PROMPTS = "synthesis"
THERAPIST_TOKENS = 400


def model_therapist(caller: Caller, prompts: Prompts, seed: int, show_face: bool) -> Speaker:
    def make_request(case: Case, history: Sequence[Turn], stage: int) -> ChatRequest:
        image = case.face.jpeg() if show_face and case.face else None
        return therapist_request(prompts, case, history, stage, image)

    return RolePlayer(THERAPIST, caller, make_request, seed)


def therapist_request(
    prompts: Prompts, case: Case, history: Sequence[Turn], stage: int, image: bytes | None
) -> ChatRequest:
    messages = [Message("system", fill(prompts, "synthesis/role")), *as_messages(history, THERAPIST)]
    cue = fill(prompts, f"synthesis/stage-{stage}", expression=case.expression)
    return ChatRequest(tuple(with_cue(messages, cue)), image, THERAPIST_TOKENS, ROLE_PLAY_TEMPERATURE)
