"""Published ResNet-18 weights, on a photograph."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data

import vkops as vk
from bench.models import resnet18
from tests.support import assert_close

torch = pytest.importorskip("torch")
hub = pytest.importorskip("huggingface_hub")

# ImageNet's statistics, and its classes from "tabby" to "Egyptian cat".
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
HOUSE_CATS = range(281, 286)


@pytest.mark.filterwarnings("ignore:::huggingface_hub")
def test_the_logits_are_pytorchs_and_say_cat():
    weights = vk.nn.load_file(hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    pixels = np.asarray(ImageOps.fit(Image.fromarray(data.chelsea()), (224, 224)), np.float32)
    x = ((pixels / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)[None].copy()

    theirs, ours = resnet18(torch.nn).eval(), resnet18(vk.nn).eval()
    theirs.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})
    ours.load_state_dict(weights)
    want = theirs(torch.from_numpy(x)).detach().numpy()
    assert want.argmax() in HOUSE_CATS
    with vk.no_grad():
        assert_close(ours(x), want, rtol=0, atol=1e-4)
        assert_close(vk.jit(ours)(x), want, rtol=0, atol=1e-4)
