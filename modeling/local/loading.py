"""Loading a model and its adapter, or saying what to do when that cannot be done."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError, safe_open

from foundation.errors import UserError
from modeling.local.entry import ADAPTER_CONFIG, ADAPTER_WEIGHTS, explaining_downloads, sees_images
from modeling.local.hardware import best_device, explaining_memory, pick_precision
from modeling.local.network import PROJECTORS, Network
from modeling.local.packing import ATTENTION

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def auto_class(config: Any) -> Any:
    vision = config.model_type in PROJECTORS
    return transformers.AutoModelForImageTextToText if vision else transformers.AutoModelForCausalLM


def load_processor(base: str, config: Any) -> Any:
    if config.model_type not in PROJECTORS:
        return transformers.AutoTokenizer.from_pretrained(base)
    processor = transformers.AutoProcessor.from_pretrained(base)
    images = processor.image_processor
    if config.model_type == "idefics3":
        # By default a small face is enlarged and cut into 17 tiles, which adds cost and no detail.
        images.do_image_splitting = False
        images.size = type(images.size)(longest_edge=images.max_image_size["longest_edge"])
    else:
        # LLaVA was trained on images padded square. Its plain CLIP processor would crop them.
        settings = images.to_dict() | {"do_pad": True}
        processor.image_processor = transformers.LlavaImageProcessorPil.from_dict(settings)
    return processor


def _supported_skeleton(base: str) -> Any:
    """The model without weights, which is enough to know its size and whether it runs here."""
    vision = sees_images(base)
    refusal = UserError(
        f"{base} has an architecture that does not run locally. Those that do are LLaVA, Idefics3 (SmolVLM) "
        "and text models built like Llama. Serve it with an OpenAI-compatible server and add that endpoint."
    )
    try:
        config = transformers.AutoConfig.from_pretrained(base, trust_remote_code=False)
        with torch.device("meta"):
            skeleton = auto_class(config).from_config(config, trust_remote_code=False)
    except ValueError as error:
        raise refusal from error
    text = config.get_text_config()
    layers = set(getattr(text, "layer_types", None) or ())
    plain_attention = (
        skeleton.is_backend_compatible()
        and skeleton._supports_sdpa
        and layers <= {"full_attention", "sliding_attention"}
        and not getattr(text, "attn_logit_softcapping", None)
    )
    if not plain_attention or vision != (config.model_type in PROJECTORS):
        raise refusal
    return skeleton


def load_network(base: str, device: torch.device | None = None, training: bool = False) -> Network:
    device = device or best_device()
    with explaining_downloads(base), explaining_memory(base):
        skeleton = _supported_skeleton(base)
        config = skeleton.config
        precision = pick_precision(base, skeleton.num_parameters(), device, training)
        try:
            processor = load_processor(base, config)
            if not processor.chat_template:
                raise UserError(f"{base} has no chat template. Choose its chat or instruct version.")
            model, report = auto_class(config).from_pretrained(
                base,
                dtype=precision,
                device_map=device,
                attn_implementation={"text_config": ATTENTION} if config.sub_configs else ATTENTION,
                output_loading_info=True,
            )
        except (SafetensorError, ValueError) as error:
            raise UserError(f"The files of {base} are damaged or incomplete: {error}") from error
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{base} lacks {len(missing)} of its weights, such as {missing[0]}. Get it again.")
    return Network(base, model.eval(), processor)


def attach_adapter(model: Any, folder: Path) -> Any:
    """peft only warns of a missing weight, and the model would then run half trained."""
    from peft import PeftConfig, PeftModel, get_peft_model_state_dict

    for name in (ADAPTER_CONFIG, ADAPTER_WEIGHTS):
        if not (folder / name).is_file():
            raise UserError(f"The adapter has no {name}.")
    try:
        with safe_open(folder / ADAPTER_WEIGHTS, "pt") as weights:
            saved = set(weights.keys())
        tuned = PeftModel(model, PeftConfig.from_pretrained(str(folder)))
        expected = set(get_peft_model_state_dict(tuned, save_embedding_layers=False))
        for fault, keys in (
            ("lacks", expected - saved),
            ("has no place in this model for", saved - expected),
        ):
            if keys:
                raise UserError(f"The adapter {fault} {len(keys)} of its weights, such as {min(keys)}.")
        tuned.load_adapter(str(folder), "default")
    except (SafetensorError, ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"The adapter is damaged, or was made for another model: {cause}") from error
    return tuned


def load_for_inference(base: str, adapter: Path | None = None) -> Network:
    network = load_network(base)
    if adapter:
        network.model = attach_adapter(network.model, adapter).merge_and_unload().eval()
    return network
