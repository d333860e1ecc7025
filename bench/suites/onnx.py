"""Whole models, NumPy in to NumPy out, against ONNX Runtime's WebGPU provider and PyTorch.

The models are exported here with seeded random weights. ONNX Runtime's CPU provider stands in for
NumPy.
"""

import functools
import importlib
import importlib.util
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Prepared, Target, noise
from bench.libraries import torch, webgpu
from bench.processes import in_fresh_process

NEEDS = ("onnx", "onnxruntime", "torch", "torchvision", "transformers")
MODELS = ("ResNet-50", "MobileNetV2", "MiniLM-L6")
Feeds = Mapping[str, Any]


def build(name: str) -> Any:
    torch.manual_seed(0)
    if name != "MiniLM-L6":
        vision = importlib.import_module("torchvision.models")
        model = vision.resnet50() if name == "ResNet-50" else vision.mobilenet_v2()
        # Statistics from one batch keep the activations of order one, as training does.
        for module in model.modules():
            module.momentum = 1.0
        with torch.no_grad():
            model(torch.from_numpy(feeds_of(name, 2)["images"]))
        return model.eval()
    text = importlib.import_module("transformers")
    shape = {"num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}

    class Encoder(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.bert = text.BertModel(text.BertConfig(hidden_size=384, **shape))

        def forward(self, input_ids: Any, attention_mask: Any) -> Any:
            return self.bert(input_ids, attention_mask).last_hidden_state

    return Encoder().eval()


def feeds_of(name: str, batch: int) -> Feeds:
    if name != "MiniLM-L6":
        return {"images": noise((batch, 3, 224, 224))}
    mask = np.ones((batch, 128), "int64")
    mask[:, 120:] = 0
    return {"input_ids": noise((batch, 128), "int64"), "attention_mask": mask}


def export(name: str, model: Any, path: Path) -> None:
    feeds = feeds_of(name, 2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model,
            tuple(map(torch.from_numpy, feeds.values())),
            path,
            input_names=list(feeds),
            dynamic_axes={each: {0: "batch"} for each in feeds},
            opset_version=17,
            dynamo=False,
        )


def open_session(path: Path, runtime: str) -> Any:
    if runtime in ("float32", "float16"):
        return vk.onnx.InferenceSession(path, precision=runtime)  # type: ignore[arg-type]
    ort = importlib.import_module("onnxruntime")
    options = ort.SessionOptions()
    if runtime == "webgpu":
        options.add_provider_for_devices([webgpu_device()], {})
    session = ort.InferenceSession(path, options)
    if runtime == "webgpu" and webgpu.get_ep_name() not in session.get_providers():
        raise RuntimeError("the WebGPU provider fell back to the CPU")
    return session


@functools.cache
def webgpu_device() -> Any:
    ort = importlib.import_module("onnxruntime")
    ort.register_execution_provider_library("webgpu", webgpu.get_library_path())
    return next(each for each in ort.get_ep_devices() if each.ep_name == webgpu.get_ep_name())


def in_session(session: Callable[[], Any], feeds: Feeds) -> Prepared:
    def prepare() -> Callable[[], Any]:
        opened = session()
        opened.run(None, feeds)
        return lambda: opened.run(None, feeds)[0]

    return Prepared(prepare)


def in_torch(model: Any, feeds: Feeds) -> Prepared:
    def run(on_gpu: Any) -> Any:
        with torch.inference_mode():
            return on_gpu(*(torch.from_numpy(x).cuda() for x in feeds.values())).cpu().numpy()

    return Prepared(lambda: functools.partial(run, model.cuda()))


def first_run(path: Path, module: str) -> Any:
    setup = f"import numpy as np, {module} as runtime; x = np.ones((1, 3, 224, 224), 'float32')"
    work = f"runtime.InferenceSession({str(path)!r}).run(None, {{'images': x}})[0].max()"
    return in_fresh_process(setup, work)


def model_cases(name: str, path: Path, full: bool) -> Iterator[Case]:
    model = build(name)
    export(name, model, path)
    sessions = {
        runtime: functools.cache(functools.partial(open_session, path, runtime))
        for runtime in ("float32", "float16", "cpu", "webgpu")
    }
    for batch, targets in (
        (1, [Target(2.5, "webgpu")]),
        (32 if full else 2, [Target(1.5, "webgpu"), Target(1, "torch")]),
    ):
        feeds, title = feeds_of(name, batch), f"{name}, batch {batch}"
        runs = {runtime: in_session(session, feeds) for runtime, session in sessions.items()}
        peers = {"webgpu": runs["webgpu"], "torch": in_torch(model, feeds)}
        yield Case(title, (), runs["float32"], runs["cpu"], peers, targets, 1e-4)
    if name != "MobileNetV2":
        half = f"{title}, float16"
        yield Case(half, (), runs["float16"], runs["cpu"], {}, [Target(1.5, title)], 5e-2)
    if name == "ResNet-50":
        yield Case(
            "load and first run of ResNet-50",
            (),
            lambda: first_run(path, "vkops.onnx"),
            lambda: first_run(path, "onnxruntime"),
            targets=[Target(1, 2.0)],
            tolerance=1e-4,
        )


def cases(full: bool) -> Iterator[Case]:
    if missing := [name for name in NEEDS if not importlib.util.find_spec(name)]:
        print(f"The onnx suite is left out: it needs {', '.join(missing)}.")
        return
    with tempfile.TemporaryDirectory() as folder:
        for name in MODELS:
            yield from model_cases(name, Path(folder, f"{name}.onnx"), full)
