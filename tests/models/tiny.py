"""Tiny random-weight models of the real architectures, saved as folders. They need no download."""

import functools
import tempfile
from pathlib import Path

from django.conf import settings

ARCHITECTURES = ("llama", "llava", "idefics3")

TEMPLATES = {
    "llama": "{% for m in messages %}{% if m.role == 'assistant' %} {{ m.content }} </s>"
    "{% else %}<s>[INST] {{ m.content }} [/INST]{% endif %}{% endfor %}",
    "llava": "{% for m in messages %}{{ m.role | upper }}: {% for part in m.content %}"
    "{{ '<image>\\n' if part.type == 'image' else part.text + ' ' }}{% endfor %}{% endfor %}"
    "{{ 'ASSISTANT:' if add_generation_prompt else '' }}",
    "idefics3": "<s>{% for m in messages %}{{ m.role | capitalize }}: {% for part in m.content %}"
    "{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}"
    "{{ '<end_of_utterance>\\n' }}{% endfor %}"
    "{{ 'Assistant:' if add_generation_prompt else '' }}",
}
TEMPLATES["mistral"] = TEMPLATES["llama"]


def _tokenizer():
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    special = ["<pad>", "<s>", "</s>", "<image>", "<fake_token_around_image>", "<end_of_utterance>"]
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    trainer = trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=[*special, "<global-img>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    root = Path(__file__).parents[2]
    english = [root / "annotation/corpus/vocabulary.py", root / "tests/factories.py"]
    core.train_from_iterator([file.read_text() for file in english], trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", bos_token="<s>", eos_token="</s>"
    )


@functools.cache
def tiny_model(architecture="llama", context=4096):
    """The folder of a model with that architecture. "mistral" is Llama with a sliding window."""
    import torch
    import transformers as t

    tokenizer, template = _tokenizer(), TEMPLATES[architecture]
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    sizes["initializer_range"] = 0.2  # Large enough for every input to matter to the output.
    text = sizes | {"num_key_value_heads": 2, "vocab_size": len(tokenizer), "pad_token_id": 0}
    text["max_position_embeddings"] = context
    vision = sizes | {"image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    if architecture == "llava":
        config = t.LlavaConfig(
            vision_config=t.CLIPVisionConfig(**vision), text_config=t.LlamaConfig(**text), image_token_index=3
        )
        model = t.LlavaForConditionalGeneration(config)
        images = t.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32})
        processor = t.LlavaProcessor(images, tokenizer, 8, "default", template, num_additional_image_tokens=1)
    elif architecture == "idefics3":
        config = t.Idefics3Config(
            vision_config=vision, text_config=t.LlamaConfig(**text), image_token_id=3, pad_token_id=0
        )
        model = t.Idefics3ForConditionalGeneration(config)
        model.generation_config.eos_token_id = 5
        images = t.Idefics3ImageProcessorPil(size={"longest_edge": 128}, max_image_size={"longest_edge": 32})
        processor = t.Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=template)
    else:
        windowed = architecture == "mistral"
        config = t.MistralConfig(**text, sliding_window=12) if windowed else t.LlamaConfig(**text)
        model = t.AutoModelForCausalLM.from_config(config)
        processor = tokenizer
        processor.chat_template = template
    folder = tempfile.mkdtemp(prefix=f"tiny-{architecture}-", dir=settings.DATA_DIR)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
