"""A batch of replies in progress. A finished reply leaves at once, and a new prompt takes its row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from modeling.local.hardware import free_memory
from modeling.local.network import Network
from modeling.local.packing import Tokens, masked_attention


@dataclass
class Draft:
    number: int
    prompt: Tokens
    limit: int
    temperature: float
    seed: int
    ids: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        # Its own generator, so that a reply does not depend on what else is in the batch.
        self._random = torch.Generator().manual_seed(self.seed % 2**63)

    @property
    def length(self) -> int:
        return len(self.prompt.ids) + len(self.ids)

    def sample(self, logits: torch.Tensor) -> int:
        chances = torch.softmax(logits.cpu() / self.temperature, dim=-1)
        return int(torch.multinomial(chances, 1, generator=self._random))


class Batch:
    def __init__(self, network: Network, drafts: Sequence[Draft]) -> None:
        """Make room for as many of these drafts at a time as is quick and fits."""
        self.network = network
        self.drafts: list[Draft] = []
        config, precision = network.text_config, network.model.dtype
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        depth = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        width = max(draft.length + draft.limit for draft in drafts)
        row = torch.Size((config.num_hidden_layers, 2, heads, width, depth))
        fitting = free_memory(network.device) // 2 // (row.numel() * precision.itemsize)
        self.rows = max(1, min(len(drafts), fitting, 64 if network.device.type == "cpu" else 128))
        self._cache = torch.zeros((self.rows, *row), dtype=precision, device=network.device)

    @property
    def room(self) -> int:
        return self.rows - len(self.drafts)

    def admit(self, drafts: Sequence[Draft], projected: Callable[[str], torch.Tensor]) -> None:
        """Read these prompts together, and give each its first token."""
        pack = self.network.pack([draft.prompt for draft in drafts])

        def attend(module: Any, query: Any, key: Any, value: Any, **options: Any) -> torch.Tensor:
            both = torch.cat([key, value])
            for row, path in enumerate(pack.path_indexes, start=len(self.drafts)):
                self._cache[row, module.layer_idx, :, :, : len(path)] = both.index_select(2, path)
            return pack.attend(module, query, key, value, **options)

        ends = [path[-1] for path in pack.paths]
        images = [*map(projected, pack.images)]
        self._extend(drafts, self.network.logits(pack.ids, pack.positions, attend, ends, images))
        self.drafts += drafts

    def step(self) -> None:
        positions = [draft.length - 1 for draft in self.drafts]
        rows = torch.arange(len(positions), device=self.network.device)
        columns = torch.tensor(positions, device=self.network.device)
        width = max(positions) + 1
        distance = (columns[:, None] - torch.arange(width, device=self.network.device))[:, None, None]

        def attend(module: Any, query: Any, key: Any, value: Any, **options: Any) -> torch.Tensor:
            keys, values = self._cache[: len(rows), module.layer_idx, :, :, :width].unbind(1)
            keys[rows, :, columns] = key[0].transpose(0, 1)
            values[rows, :, columns] = value[0].transpose(0, 1)
            output = masked_attention(module, query.transpose(0, 2), keys, values, distance, **options)
            return output.transpose(0, 1)

        last = [draft.ids[-1] for draft in self.drafts]
        self._extend(self.drafts, self.network.logits(last, positions, attend, range(len(last))))

    def take_finished(self) -> list[Draft]:
        finished = []
        for row, draft in reversed(list(enumerate(self.drafts))):
            if draft.ids[-1] in self.network.tokens.stop_ids or len(draft.ids) >= draft.limit:
                finished.append(draft)
                last = self.drafts.pop()
                if last is not draft:
                    self.drafts[row] = last
                    used = self._cache[..., : last.length, :]
                    used[row] = used[len(self.drafts)]
        return finished

    @staticmethod
    def _extend(drafts: Sequence[Draft], logits: torch.Tensor) -> None:
        for draft, scores, likeliest in zip(drafts, logits, logits.argmax(-1).tolist(), strict=True):
            draft.ids.append(draft.sample(scores) if draft.temperature > 0 else likeliest)
