"""Many token sequences in one row, with no padding, and each shared beginning computed once.

All layers but attention treat tokens one by one, so only attention needs to know the sequences.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

ATTENTION = "mmcsc"


def _delegate(module: Any, query: Any, key: Any, value: Any, _mask: Any, attend: Any, **options: Any) -> Any:
    return attend(module, query, key, value, **options), None


AttentionInterface.register(ATTENTION, _delegate)


def masked_attention(module: Any, query: Any, key: Any, value: Any, distance: Any, **options: Any) -> Any:
    """`distance` says how far each key lies behind each query."""
    visible = distance >= 0
    if window := options.get("sliding_window"):
        visible &= distance < window
    return sdpa_attention_forward(module, query, key, value, visible, **options)[0]


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    image: str | None = None  # A digest. Two faces have the same ids, and must not be taken for one.


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(first), len(second)))


class Pack:
    def __init__(self, sequences: Sequence[Tokens], device: torch.device, image_id: int | None) -> None:
        self.ids: list[int] = []
        self.positions: list[int] = []
        self.images: list[str] = []  # In the order of their tokens in the row.
        self.paths: list[list[int]] = []  # For each sequence, the place of each of its tokens in the row.
        self._fresh: list[int] = []  # For each sequence, how many tokens it added to the row.
        self._device = device
        for number, sequence in enumerate(sequences):
            ids = sequence.ids
            before_image = ids.index(image_id) if sequence.image and image_id is not None else len(ids)
            path: list[int] = []
            for earlier, earlier_path in zip(sequences[:number], self.paths, strict=True):
                length = shared_length(
                    ids if earlier.image == sequence.image else ids[:before_image], earlier.ids
                )
                if length > len(path):
                    path = earlier_path[:length]
            shared = len(path)
            if sequence.image and shared <= before_image:
                self.images.append(sequence.image)
            self.paths.append([*path, *range(len(self.ids), len(self.ids) + len(ids) - shared)])
            self._fresh.append(len(ids) - shared)
            self.ids += ids[shared:]
            self.positions += range(shared, len(ids))

    @cached_property
    def path_indexes(self) -> list[torch.Tensor]:
        return [torch.tensor(path, device=self._device) for path in self.paths]

    @cached_property
    def _distances(self) -> list[torch.Tensor]:
        places = [torch.arange(len(path), device=self._device, dtype=torch.int32) for path in self.paths]
        return [
            (each[len(each) - fresh :, None] - each)[None, None]
            for each, fresh in zip(places, self._fresh, strict=True)
        ]

    def attend(self, module: Any, query: Any, key: Any, value: Any, **options: Any) -> torch.Tensor:
        """The tokens that each sequence added look back along that sequence's own path."""
        branches = zip(query.split(self._fresh, dim=2), self.path_indexes, self._distances, strict=True)
        outputs = [
            masked_attention(
                module, fresh, key.index_select(2, path), value.index_select(2, path), distance, **options
            )
            for fresh, path, distance in branches
            if fresh.shape[2]
        ]
        return torch.cat(outputs, dim=1)
