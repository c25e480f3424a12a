"""Caption and embed the scenes of a folder's videos, as a user would without lstm-ls.

It writes captions.csv, and vectors.npy with a row for each scene. It uses the same models, prompt and frames
as lstm-ls. `--effort careful` follows docs/method.md#careful-captions.
"""

import argparse
import csv
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
import torch
from PIL.Image import Image
from scenedetect import AdaptiveDetector, detect
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModelForImageTextToText, AutoProcessor, SiglipTextModel, SiglipVisionModel

VLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct", "9cda5c165b28c68a52e9bb542d2b89f0f6963709"
SIGLIP = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
PROMPT = "Write a very short caption for this video: who is doing what?"
BATCH, TOKENS = 8, 20  # lstm-ls stops after 16 words, and a sample after 12
SAMPLES, SAMPLE_TOKENS, SHORTLIST = 6, 14, 6
WEIGHTS = {"energy": -1, "length": -0.6, "candidates": 22, "verb": 5, "text": 100}
DANGLING = re.compile(r" (an?|the|his|her|is|are|and|of|in|on|at|to|for|from|with|doing|holding|using)\.$")

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HAS_BFLOAT16 = DEVICE == "cuda" or any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "bf16")))
DTYPE = torch.bfloat16 if HAS_BFLOAT16 else torch.float32


def load(kind: Any, hub: str, revision: str) -> Any:
    return kind.from_pretrained(hub, revision=revision, dtype=DTYPE).to(DEVICE)


def scenes_in(folder: Path) -> Iterator[tuple[tuple[str, float, float], list[Image]]]:
    """Yield each scene's video, start and end, with its frames at 1/6, 1/2 and 5/6."""
    for path in sorted(folder.glob("*.mp4")):
        with av.open(str(path)) as file:
            stream = file.streams.video[0]
            for first, last in detect(str(path), AdaptiveDetector(), start_in_scene=True):
                start, end, frames = first.seconds, last.seconds, []
                for moment in start + (end - start) * np.array([1, 3, 5]) / 6:
                    file.seek(int(moment * av.time_base))
                    for frame in file.decode(stream):
                        if frame.time >= moment:
                            break
                    frames.append(frame.to_image())
                yield (path.name, start, end), frames


class Models:
    def __init__(self, is_careful: bool) -> None:
        self.vlm, self.vision = load(AutoModelForImageTextToText, *VLM), load(SiglipVisionModel, *SIGLIP)
        self.judge = load(SiglipTextModel, *SIGLIP) if is_careful else None
        self.processor = AutoProcessor.from_pretrained(VLM[0], revision=VLM[1])
        self.siglip = AutoProcessor.from_pretrained(SIGLIP[0], revision=SIGLIP[1])
        chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}]
        self.prompt = self.processor.apply_chat_template(chat, add_generation_prompt=True)
        self.ends = self.processor.tokenizer.convert_tokens_to_ids([".", "<end_of_utterance>"])

    def embed(self, scenes: Sequence[list[Image]]) -> Tensor:
        """Return the mean of each scene's frame vectors."""
        pixels = self.siglip(images=[one for frames in scenes for one in frames], return_tensors="pt")
        vectors = normalize(self.vision(**pixels.to(DEVICE, DTYPE)).pooler_output.float())
        return normalize(vectors.view(len(scenes), 3, -1).mean(1))

    def generate(self, frames: Sequence[Image], **options: Any) -> tuple[Tensor, Any]:
        """Return the tokens of the answers about these frames, and their logits if the options ask."""
        asked = self.processor(
            text=[self.prompt] * len(frames),
            images=[[frame] for frame in frames],
            images_kwargs={"do_image_splitting": False, "size": {"longest_edge": 512}},
            return_tensors="pt",
        ).to(DEVICE, DTYPE)
        found = self.vlm.generate(**asked, eos_token_id=self.ends, return_dict_in_generate=True, **options)
        return found.sequences[:, asked["input_ids"].shape[1] :], found.logits

    def quick(self, frames: Sequence[Image]) -> list[str]:
        tokens, _ = self.generate(frames, do_sample=False, max_new_tokens=TOKENS)
        return [text.strip() for text in self.processor.batch_decode(tokens, skip_special_tokens=True)]

    def careful(self, frames: Sequence[Image], vector: Tensor) -> str:
        """Return the best of the frames' greedy and sampled answers, and of their truncations."""
        answers, energies = self.candidates(frames)
        samples = list(map(ngrams, answers))
        scores = {
            text: WEIGHTS["energy"] * energy
            + WEIGHTS["length"] * len(text.split())
            + WEIGHTS["candidates"] * agreement(ngrams(text), samples)
            + WEIGHTS["verb"] * bool(re.search(r"\b(is|are) \w+ing\b", text))
            for text, energy in energies.items()
        }
        best = sorted(scores, key=lambda text: -scores[text])[:SHORTLIST]
        texts = [text.lower().rstrip(".") for text in best]
        asked = self.siglip(text=texts, padding="max_length", max_length=64, return_tensors="pt").to(DEVICE)
        assert self.judge
        cosines = (normalize(self.judge(**asked).pooler_output.float()) @ vector).tolist()
        return max(best, key=lambda text: scores[text] + WEIGHTS["text"] * cosines[best.index(text)])

    def candidates(self, frames: Sequence[Image]) -> tuple[list[str], dict[str, float]]:
        """Return the answers, and the negative log probability of each way to end one after a word."""
        tokens, logits = self.generate(  # one call, so that each frame is encoded once
            frames,
            do_sample=True,
            temperature=0.7,
            top_k=20,
            num_return_sequences=1 + SAMPLES,
            logits_processor=[first_is_greedy],
            max_new_tokens=SAMPLE_TOKENS,
            output_logits=True,
        )
        steps = torch.stack(logits, 1).log_softmax(2)  # (answers, tokens, vocabulary)
        chosen = steps.gather(2, tokens[..., None])[..., 0]
        stopped = (chosen.cumsum(1) - chosen + steps[..., self.ends].logsumexp(2)).tolist()
        answers, energies = [], {}
        for row, totals in zip(tokens.tolist(), stopped, strict=True):
            text = ""
            for token, total in zip(row, totals, strict=True):
                piece = self.processor.tokenizer.decode(token)
                if text.strip() and (token in self.ends or piece.startswith(" ")):
                    energies[text.strip(" ,") + "."] = -total
                if token in self.ends:
                    break
                text += piece
            answers.append(text)
        whole = {text: e for text, e in energies.items() if text.count(" ") > 1 and not DANGLING.search(text)}
        return answers, whole or energies


def first_is_greedy(_: Tensor, scores: Tensor) -> Tensor:
    is_first = torch.arange(len(scores), device=scores.device)[:, None] % (1 + SAMPLES) == 0
    return scores.masked_fill(is_first & (scores < scores.amax(1, keepdim=True)), -torch.inf)


def ngrams(text: str) -> dict[tuple[str, ...], float]:
    """Return a sentence's counts of 1- to 4-grams, scaled so that a product of two is their mean cosine."""
    words, vector = re.findall(r"[\w'-]+", text.lower()), dict[tuple[str, ...], float]()
    for n in range(1, 5):
        counts = Counter(tuple(words[at : at + n]) for at in range(len(words) - n + 1))
        length = 2 * sum(count**2 for count in counts.values()) ** 0.5
        vector |= {gram: count / length for gram, count in counts.items()}
    return vector


def agreement(vector: dict[tuple[str, ...], float], others: Sequence[dict[tuple[str, ...], float]]) -> float:
    return sum(value * other.get(gram, 0) for other in others for gram, value in vector.items()) / len(others)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("--effort", choices=["quick", "careful"], default="quick")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    models, scenes = Models(arguments.effort == "careful"), scenes_in(arguments.videos)
    started, rows, vectors = time.perf_counter(), [], []
    while batch := list(islice(scenes, BATCH)):
        places, frames = zip(*batch, strict=True)
        vectors.append(models.embed(frames))
        if arguments.effort == "careful":
            captions = list(map(models.careful, frames, vectors[-1]))
        else:
            captions = models.quick([middle for _, middle, _ in frames])
        rows += [(*place, caption) for place, caption in zip(places, captions, strict=True)]
    with Path("captions.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("video", "start", "end", "caption"), *rows])
    np.save("vectors.npy", torch.cat(vectors).cpu().numpy())
    print(f"{len(rows)} scenes in {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
