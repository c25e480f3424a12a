"""Tiny image-text-to-text models with random weights, each with its real processor class."""

import torch

WORDS = "a the cat dog man wall sits runs off red green blue in on is fast slow big small near".split()  # noqa: SIM905
QWEN = "<|vision_start|><|image_pad|><|vision_end|>", "<|vision_start|><|video_pad|><|vision_end|>"
QWEN_TOKENS = {
    "image_token": "<|image_pad|>",
    "video_token": "<|video_pad|>",
    "vision_start_token": "<|vision_start|>",
    "vision_end_token": "<|vision_end|>",
}
# What a template writes for a picture and for a video, and the tokens that the processor needs.
MARKUP = {
    "qwen2_5_vl": (*QWEN, QWEN_TOKENS),
    "qwen3_vl": (*QWEN, QWEN_TOKENS),
    "gemma3": ("<boi>", "", {"boi_token": "<boi>", "eoi_token": "<eoi>", "image_token": "<soft>"}),
    "internvl": (
        "<context>",
        "<video>",
        {
            "start_image_token": "<img>",
            "end_image_token": "</img>",
            "context_image_token": "<context>",
            "video_token": "<video>",
        },
    ),
    "smolvlm": (
        "<image>",
        "<video>",
        {
            "image_token": "<image>",
            "fake_image_token": "<fake>",
            "global_image_token": "<global>",
            "video_token": "<video>",
        },
    ),
    "llava": ("<image>", "", {"image_token": "<image>"}),  # on Phi-3, whose attention is fused
}
END = "<end_of_utterance>"  # of a turn. It is not the tokenizer's end of text
TEMPLATE = (
    "<s>{% for message in messages %}{{ message.role }}:GAP{% for part in message.content %}"
    "{{ {'image': 'IMAGE', 'video': 'VIDEO'}.get(part.type) or part.text }}{% endfor %}"
    + END
    + "{% endfor %}"
    "{% if add_generation_prompt %}assistant:{{ 'GAP'.strip(' ') }}{% endif %}"
)
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


def write_chat_model(folder, kind, *, dtype=torch.float32, seed=0, **saving):
    """Save a model and its processor, and return the folder's path as `model.name` takes it."""
    from transformers import AutoConfig, AutoModelForImageTextToText

    image, video, tokens = MARKUP[kind]
    tokenizer = _tokenizer(tokens)
    template = TEMPLATE.replace("IMAGE", image).replace("VIDEO", video)
    processor, settings = _parts(kind, tokenizer, template.replace("GAP", " " if kind == "smolvlm" else "\n"))
    language = SIZES | {"num_key_value_heads": 1, "head_dim": 8, "vocab_size": len(tokenizer)}
    language |= {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 2}
    settings["text_config"] = language | settings["text_config"]
    torch.manual_seed(seed)
    model = AutoModelForImageTextToText.from_config(AutoConfig.for_model(kind, **settings))
    with torch.no_grad():  # large enough that positions and pictures matter. Gemma's projector starts at 0
        for parameter in (one for one in model.parameters() if one.ndim > 1):
            parameter.normal_(0, 0.4)
    model.generation_config.update(do_sample=True, temperature=5.0, repetition_penalty=2.0)
    model.to(dtype).save_pretrained(folder, **saving)
    processor.save_pretrained(folder)
    return str(folder)


def _tokenizer(special):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    words = [f"Ġ{word}{end}" for word in WORDS for end in ("", "s", "y", "ed", "ing", "er")]
    pieces = dict.fromkeys(["<s>", "</s>", "<pad>", *sorted(pre_tokenizers.ByteLevel.alphabet()), *words])
    inner = Tokenizer(models.BPE({piece: n for n, piece in enumerate(pieces)}, [], ignore_merges=True))
    inner.pre_tokenizer, inner.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    inner.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=inner,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="<pad>",
        extra_special_tokens=special | {"end_of_utterance_token": END},
    )


def _parts(kind, tokenizer, template):
    """Return an architecture's processor, and its config's settings."""
    import transformers as library

    square, vision = {"height": 16, "width": 16}, SIZES | {"image_size": 16, "patch_size": 4}
    shared = {"tokenizer": tokenizer, "chat_template": template}
    if kind.startswith("qwen"):
        pixels = {"patch_size": 4, "size": {"shortest_edge": 64, "longest_edge": 4096}}
        rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
        vision = {"depth": 2, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "patch_size": 4}
        if kind == "qwen2_5_vl":
            classes = library.Qwen2_5_VLProcessor, library.Qwen2VLVideoProcessor
            vision |= {"window_size": 16, "fullatt_block_indexes": [1]}
        else:
            classes = library.Qwen3VLProcessor, library.Qwen3VLVideoProcessor
            vision |= {"num_position_embeddings": 16, "deepstack_visual_indexes": [0, 1]}
        processor = classes[0](
            library.Qwen2VLImageProcessor(**pixels), video_processor=classes[1](**pixels), **shared
        )
        ids = {f"{name}_id": tokenizer.convert_tokens_to_ids(token) for name, token in QWEN_TOKENS.items()}
        vision["out_hidden_size"] = 16
        return processor, {"text_config": {"rope_parameters": rope}, "vision_config": vision, **ids}
    if kind == "gemma3":
        processor = library.Gemma3Processor(
            library.Gemma3ImageProcessor(size=square), image_seq_length=4, **shared
        )
        ids = {
            f"{name}_token_index": getattr(tokenizer, f"{name}_token_id") for name in ("boi", "eoi", "image")
        }
        text = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
        return processor, {"text_config": text, "vision_config": vision, "mm_tokens_per_image": 4, **ids}
    if kind == "internvl":
        images, videos = (
            library.GotOcr2ImageProcessor(size=square),
            library.InternVLVideoProcessor(size=square),
        )
        processor = library.InternVLProcessor(images, video_processor=videos, image_seq_length=4, **shared)
        own = {"image_token_id": tokenizer.context_image_token_id, "image_seq_length": 4}
        return processor, {"text_config": {"model_type": "qwen2"}, "vision_config": vision, **own}
    ids = {"image_token_id": tokenizer.image_token_id}
    if kind == "smolvlm":
        pixels = {"size": {"longest_edge": 16}, "max_image_size": {"longest_edge": 16}}
        images, videos = library.SmolVLMImageProcessor(**pixels), library.SmolVLMVideoProcessor(**pixels)
        processor = library.SmolVLMProcessor(images, video_processor=videos, image_seq_len=4, **shared)
        return processor, {"text_config": {"model_type": "llama"}, "vision_config": vision, **ids}
    images = library.CLIPImageProcessor(size={"shortest_edge": 16}, crop_size=16)
    options = {"patch_size": 4, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}
    vision |= {"model_type": "clip_vision_model"}
    settings = {"text_config": {"model_type": "phi3"}, "vision_config": vision, **ids}
    return library.LlavaProcessor(images, **options, **shared), settings
