"""The Python blocks of each page run in order, in one namespace and in an empty folder."""

import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest

import vkops as vk
from tests.support import ROOT, run_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)


def blocks(page, language):
    """Each block's code, after as many empty lines as make its line numbers the page's."""
    text = page.read_text("utf-8")
    return [
        "\n" * text.count("\n", 0, found.start(3)) + found[3]
        for found in FENCE.finditer(text)
        if found[2] == language
    ]


def compile_the_shader(page):
    """Save the page's shader, and run the page's command on it."""
    (shader,), (command,) = blocks(page, "glsl"), blocks(page, "sh")
    _, *arguments, name = shlex.split(command, comments=True)
    Path(name).write_text(shader.lstrip(), "utf-8")
    run_command(*arguments, Path(name).resolve())


def save_a_classifier(page):
    """A small model with ResNet-50's input, pooled features and output."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        classifier (float[batch, 3, 224, 224] images) => (float[batch, 1000] logits) {
            pooled = GlobalAveragePool(images)
            features = Conv(pooled, filters)
            "/Flatten_output_0" = Flatten(features)
            logits = MatMul("/Flatten_output_0", head)
        }
    """)
    for name, shape in {"filters": (2048, 3, 1, 1), "head": (2048, 1000)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "f4"), name))
    onnx.save(model, "resnet50.onnx")


# What makes the files that a page takes its reader to have.
USERS_FILES = {"shaders.md": compile_the_shader, "onnx.md": save_a_classifier}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name in USERS_FILES:
        USERS_FILES[page.name](page)
    namespace = {"__name__": "__main__"}
    # The block keeps a page's own call of set_default_dtype from the other tests.
    with vk.set_default_dtype("float64"):
        for code in blocks(page, "python"):
            exec(compile(code, str(page), "exec"), namespace)


def test_no_block_escapes_under_another_label():
    for page in PAGES:
        text = page.read_text("utf-8")
        labels = [found[2] for found in FENCE.finditer(text)]
        assert set(labels) <= {"python", "sh", "glsl", "diff", "text"}, page.name
        assert text.count("```") == 2 * len(labels), page.name
