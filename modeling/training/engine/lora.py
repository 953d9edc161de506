"""Which weights are trained, and how fast."""

import re
from functools import partial
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import Linear as LoraLinear

from modeling.local.network import Network
from modeling.training.hyperparameters import Hyperparameters


def add_lora(model: Any, network: Network, settings: Hyperparameters) -> Any:
    """LoRA on the language model's linear layers, and a trained copy of the projector."""
    decoder = model.get_decoder()
    prefix = next(name for name, module in model.named_modules() if module is decoder)
    layers = {name.split(".")[-1] for name, each in decoder.named_modules() if type(each) is torch.nn.Linear}
    config = LoraConfig(
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.dropout,
        # A pattern, because the vision tower's layers have the same short names.
        target_modules=rf"{re.escape(prefix)}\..*\.({'|'.join(sorted(layers))})",
        modules_to_save=[network.projector_name] if network.projector_name else None,
        task_type="CAUSAL_LM",
    )
    torch.manual_seed(settings.seed)
    tuned = get_peft_model(model, config)
    for weight in trained_weights(tuned).values():
        weight.data = weight.data.float()  # Small updates vanish in 16 bits.
    for layer in tuned.modules():
        if isinstance(layer, LoraLinear):
            layer.forward = partial(_adapted, layer, tuned.active_adapter)
    return tuned


def _adapted(layer: Any, adapter: str, inputs: torch.Tensor) -> torch.Tensor:
    """peft's sum, without its two further passes over the wide output, forward and backward."""
    rows = inputs.flatten(0, -2)
    output = layer.base_layer(rows)
    down, up = layer.lora_A[adapter], layer.lora_B[adapter]
    narrow = down(layer.lora_dropout[adapter](rows).to(down.weight.dtype)) * layer.scaling[adapter]
    output.addmm_(narrow.to(output.dtype), up.weight.T.to(output.dtype))
    return output.unflatten(0, inputs.shape[:-1])


def trained_weights(model: Any) -> dict[str, torch.nn.Parameter]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def make_optimizer(model: Any, settings: Hyperparameters) -> torch.optim.Optimizer:
    weights = trained_weights(model)
    lora = [weight for name, weight in weights.items() if ".lora_" in name]
    projector = [weight for name, weight in weights.items() if ".lora_" not in name]
    groups = [{"params": lora}, {"params": projector, "lr": settings.projector_learning_rate}]
    return torch.optim.AdamW(groups, lr=settings.learning_rate, weight_decay=0.0, fused=True)
