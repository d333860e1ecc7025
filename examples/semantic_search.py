"""Rank passages by how close they are in meaning to a question, with MiniLM-L6 from Hugging Face.

The model's output stays on the device, where it is pooled, compared and ranked.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import vkops as vk
from vkops.onnx import InferenceSession

MODEL = "Xenova/all-MiniLM-L6-v2"
# The model was trained on no more.
MAX_TOKENS = 256
BATCH = 32
PASSAGES = [
    "Knead the dough, let it rise overnight, and bake it in a very hot oven.",
    "The central bank raised interest rates to slow inflation.",
    "A compute shader runs thousands of threads at once on a graphics card.",
    "Bees carry pollen from flower to flower as they gather nectar.",
    "The night train to Vienna leaves from platform four.",
    "Tides follow the pull of the Moon on the oceans.",
    "She scored twice in extra time and won the final.",
    "Antibiotics kill bacteria, but do nothing against viruses.",
]


class Encoder:
    def __init__(self) -> None:
        self._session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
        self._tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        # Few distinct lengths, so that most batches replay a trace.
        self._tokenizer.enable_padding(pad_to_multiple_of=16)

    def __call__(self, texts: Sequence[str]) -> vk.Array:
        """A vector of length 1 for each text."""
        starts = range(0, len(texts), BATCH)
        return vk.concat([self._embed(texts[start : start + BATCH]) for start in starts])

    def _embed(self, texts: Sequence[str]) -> vk.Array:
        encodings = self._tokenizer.encode_batch(list(texts))
        ids = vk.asarray([each.ids for each in encodings])
        mask = vk.asarray([each.attention_mask for each in encodings])
        feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": vk.zeros_like(ids)}
        (tokens,) = self._session.run(None, feeds)
        sums = vk.where(mask[:, :, None] == 1, tokens, 0).sum(1)
        return sums / vk.sqrt(vk.vecdot(sums, sums))[:, None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="Why does the sea rise and fall?")
    parser.add_argument("--passages", type=Path, help="a UTF-8 file with a passage on each line")
    args = parser.parse_args()

    passages = PASSAGES
    if args.passages:
        try:
            lines = args.passages.read_text("utf-8-sig").splitlines()
        except (OSError, UnicodeError) as error:
            parser.error(f"cannot read {args.passages} as UTF-8 text: {error}")
        if not (passages := [line.strip() for line in lines if line.strip()]):
            parser.error(f"{args.passages} has no passages")

    encode = Encoder()
    scores, best = vk.topk(encode(passages) @ encode([args.question])[0], min(3, len(passages)))
    print(args.question)
    for score, index in zip(scores.tolist(), best.tolist(), strict=True):
        print(f"  {score:6.3f}  {passages[index]}")


if __name__ == "__main__":
    main()
