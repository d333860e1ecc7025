"""Published models, as each of PyTorch's exporters writes them, against ONNX Runtime's CPU."""

import functools
import gc

import numpy as np
import onnx
import pytest
from PIL import Image, ImageOps
from skimage import data

import vkops as vk
from tests.onnx.models import assert_near, expected, largest_live_set
from tests.support import run_command
from vkops.onnx import InferenceSession

hub = pytest.importorskip("huggingface_hub")
timm = pytest.importorskip("timm")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

# The exporters warn of much, and vkops's own warnings stay errors.
pytestmark = pytest.mark.filterwarnings("ignore", "error:::vkops")


class FirstOutput(torch.nn.Module):
    def __init__(self, model, **options):
        super().__init__()
        self.model, self.options = model, options

    def forward(self, x):
        return self.model(x, **self.options)[0]


class Masked(FirstOutput):
    """Given no mask, transformers calls `diff`, which the older exporter cannot write."""

    def forward(self, x):
        return self.model(x, attention_mask=torch.ones_like(x), **self.options)[0]


def exported(module, x, axes, path, *, dynamo):
    """The newer exporter puts the weights in a file of their own."""
    options = {"dynamic_shapes": (axes,)} if dynamo else {"dynamic_axes": {"x": axes}}
    example = (torch.from_numpy(np.concatenate([x, x])),)
    torch.onnx.export(module.eval(), example, path, input_names=["x"], dynamo=dynamo, **options)
    return str(path)


def photograph():
    pixels = np.asarray(ImageOps.fit(Image.fromarray(data.chelsea()), (224, 224)), np.float32)
    return (pixels / 127.5 - 1).transpose(2, 0, 1)[None].copy()


def tokens(*shape):
    return np.random.default_rng(0).integers(1000, 20000, shape)


def minilm(_):
    ids = tokens(2, 24)
    mask = (np.arange(24) < [[24], [9]]).astype("int64")
    feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    return hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), feeds


def resnet50(path, dynamo):
    module, x = timm.create_model("hf_hub:timm/resnet50.a1_in1k", pretrained=True), photograph()
    return exported(module, x, {0: "batch"}, path, dynamo=dynamo), {"x": x}


def vit(path, dynamo):
    module = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    x = photograph()
    return exported(FirstOutput(module), x, {0: "batch"}, path, dynamo=dynamo), {"x": x}


def distilgpt2(path, dynamo):
    module = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    module, axes = Masked(module, use_cache=False), {0: "batch", 1: "length"}
    return exported(module, tokens(1, 5), axes, path, dynamo=dynamo), {"x": tokens(1, 12)}


def whisper_encoder(path, dynamo):
    module = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    chirp = np.sin(np.linspace(0, 200, 3 * 16000) ** 2)
    x = transformers.WhisperFeatureExtractor()(chirp, sampling_rate=16000).input_features[0][None]
    return exported(FirstOutput(module), x, {0: "batch"}, path, dynamo=dynamo), {"x": x}


MODELS = {"minilm": minilm} | {
    f"{make.__name__}-{exporter}": functools.partial(make, dynamo=exporter == "dynamo")
    for make in (resnet50, vit, distilgpt2, whisper_encoder)
    for exporter in ("torchscript", "dynamo")
}


@pytest.mark.parametrize("name", MODELS)
def test_results_and_memory(name, tmp_path):
    """Op by op, and then from a trace."""
    path, feeds = MODELS[name](tmp_path / "model.onnx")
    (want,), proto = expected(path, feeds), onnx.load(path)
    weights = sum(onnx.numpy_helper.to_array(each).nbytes for each in proto.graph.initializer)
    live = largest_live_set(proto, feeds)

    gc.collect()
    before = vk.memory_stats()["in_use"]
    vk.reset_peak_memory_stats()
    session = InferenceSession(path)
    results = [session.run(None, feeds)[0] for _ in range(2)]
    peak = vk.memory_stats()["peak_in_use"] - before

    error = max(np.abs(each - want).max() for each in results) / np.abs(want).max()
    print(f"{name}: error {error:.1e}; bytes: peak {peak}, weights {weights}, live {live}")
    assert_near(results, [want, want], 1e-4)
    assert peak <= weights + 2 * live


def test_the_search_example_finds_passages_by_meaning(tmp_path):
    assert "Tides" in run_command("examples/semantic_search.py").stdout.splitlines()[1]
    (path := tmp_path / "notes.txt").write_text("Rent is due.\n\nFeed the kitten.\n", "utf-8-sig")
    printed = run_command("examples/semantic_search.py", "my pet is hungry", "--passages", path)
    assert [line.split()[1] for line in printed.stdout.splitlines()[1:]] == ["Feed", "Rent"]
