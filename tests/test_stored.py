"""What a release stored opens whole in every later one.

After a change of format, `python -m tests.test_stored` adds a file. Never change an old one.
"""

import inspect
import io
import pickle

import numpy as np
import pytest

import vkops as vk
from tests.optim.test_optimizers import FORMULAS, train
from tests.support import ROOT, assert_close
from tools.api import exports
from vkops import nn, optim

STORED = ROOT / "tests/data/stored"
FILES = sorted(STORED.glob("objects-*.pickle"))
# All that a pickle may name beside the public API.
FIXED = {
    "vkops._unpickle",
    "vkops._unpickle_device",
    "vkops.sparse._unpickle",
    "collections.OrderedDict",
}
SPARSE_KINDS = [
    f"{format}_{kind}"
    for format in ("coo", "csr", "csc", "lil", "dok")
    for kind in ("array", "matrix")
]


def filled(module):
    for start, x in enumerate(module.state_dict().values()):
        x[...] = np.arange(start, start + x.size).reshape(x.shape)
    return module


def layers():
    """One of each class, with 2 for every argument that it must have."""
    block = nn.TransformerEncoderLayer(2, 2, 2, activation=nn.functional.gelu)
    special = {
        "ModuleDict": ({"a": nn.PReLU()},),
        "ModuleList": ([nn.PReLU()],),
        "Sequential": (nn.Linear(1, 2), nn.ReLU()),
        "TransformerEncoder": (block, 1),
        "TransformerEncoderLayer": (2, 2, 2),
        "Upsample": (2,),
    }
    for name, cls in inspect.getmembers(nn, inspect.isclass):
        if issubclass(cls, nn.Module):
            needed = [
                2
                for each in inspect.signature(cls).parameters.values()
                if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
            ]
            yield name, filled(cls(*special.get(name, needed)))


def stepped(kind, dtype="float32", **settings):
    weight = nn.Parameter(vk.asarray([1.0, 2.0], dtype))
    weight.grad = vk.asarray([0.5, -4.0], dtype)
    optimizer = kind([weight], lr=0.25, **settings)
    optimizer.step()
    return optimizer


def scipy_named(name):
    """With a stored zero; and where the class allows it, unsorted and with a duplicate."""
    data, columns = np.float32([1, 2, 0, 4]), [2, 0, 1, 1]
    parts = (data, columns, [0, 2, 4]) if name.startswith("cs") else (data, ([1, 1, 0, 0], columns))
    return getattr(vk.sparse, name)(parts)


def objects():
    generator, holder = vk.random.default_rng(7), nn.Module()
    generator.integers(100, size=5, dtype="int32")
    holder.device, holder.dtype, holder.activation = vk.default_device(), "float16", vk.tanh
    return {
        "array": vk.asarray([[1, -2, 3], [4, 5, 300]], "int16").T,
        "leaf": vk.asarray([0.5, np.inf], "float32", requires_grad=True),
        "frozen parameter": nn.Parameter(vk.ones(2, "float16"), requires_grad=False),
        "named results": vk.TopKResult(vk.asarray([2.0], "float32"), vk.asarray([1], "int32")),
        "generator": generator,
        "packed": vk.packed.Packed(np.float32([[1, 2, 0, 0], [3, 0, 0, 0]]), (3,)),
        "sparse": vk.sparse.COO([[1, 0], [1, 0]], np.float32([1, 2]), (2, 2**20)),
        **{name: scipy_named(name) for name in SPARSE_KINDS},
        "module with attributes": holder.eval(),
        "SGD": stepped(optim.SGD, momentum=0.5),
        "Adam": stepped(optim.Adam, amsgrad=True),
        "AdamW": stepped(optim.AdamW),
        "SGD of float16": stepped(optim.SGD, "float16", weight_decay=2**-10),
        "bfloat16": vk.asarray([[1.5, -3e38], [2**-100, np.inf]], "bfloat16").T,
        "Adam of bfloat16": stepped(optim.Adam, "bfloat16"),
        "module of bfloat16": filled(nn.BatchNorm1d(2)).to("bfloat16"),
        "optimizer's state dict": stepped(optim.SGD, momentum=0.5).state_dict(),
        **dict(layers()),
    }


def contents(x):
    """All that a user can see of an object, as values that compare."""
    if isinstance(x, vk.Array):
        # An optimizer's last bits depend on the driver.
        values = np.asarray(x).astype("float64").round(5).tolist()
        return type(x), x.dtype, x.shape, x.requires_grad, values
    if isinstance(x, dict):
        return {key: contents(value) for key, value in x.items()}
    if isinstance(x, (list, tuple)):
        return type(x), [contents(each) for each in x]
    if isinstance(x, vk.random.Generator):
        return pickle.loads(pickle.dumps(x)).integers(2**30, size=4, dtype="int32").tolist()
    if isinstance(x, vk.packed.Packed):
        return x.shape, contents(x.texels)
    if isinstance(x, vk.sparse.COO):
        return type(x), x.shape, contents([x.coords, x.indices, x.values])
    if isinstance(x, optim.Optimizer):
        return type(x), contents([x.defaults, x.state_dict(), x.param_groups[0]["params"]])
    if isinstance(x, nn.Module):
        attributes = {name: value for name, value in vars(x).items() if "_vk_" not in name}
        members = [dict(x.named_parameters()), dict(x.named_buffers()), dict(x.named_children())]
        return type(x), x.training, contents([attributes, *members])
    return x


class PublicOnly(pickle.Unpickler):
    allowed = FIXED.union(dict(exports()))

    def find_class(self, module, name):
        assert f"{module}.{name}" in self.allowed
        return super().find_class(module, name)


@pytest.fixture(scope="module")
def fresh():
    return objects()


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_stored_objects_open_as_new_ones_would_be(file, fresh):
    for name, stored in pickle.loads(file.read_bytes()).items():
        assert contents(stored) == contents(fresh[name]), name


def test_every_kind_of_object_has_been_stored(fresh):
    assert fresh.keys() == pickle.loads(FILES[-1].read_bytes()).keys(), __doc__


def test_pickles_name_only_what_is_stable(fresh):
    assert PublicOnly(io.BytesIO(pickle.dumps(fresh))).load().keys() == fresh.keys()


@pytest.mark.parametrize("name", ["generator", "Linear", "SGD"])
def test_a_later_format_is_refused(name, fresh):
    with pytest.raises(pickle.UnpicklingError, match=r"format 99.*upgrade vkops"):
        fresh[name].__setstate__(fresh[name].__getstate__() | {"format": 99})


@pytest.fixture
def trained():
    """Made by release 0.1: optimizers of [1, 2] after the gradients [0.5, -4] and [-0.25, -1]."""
    return pickle.loads((STORED / "training-1.pickle").read_bytes())


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("SGD", optim.SGD, {}),
        ("SGD with momentum", optim.SGD, {"momentum": 0.5, "dampening": 0.25}),
        ("Adam", optim.Adam, {"amsgrad": True}),
        ("AdamW", optim.AdamW, {}),
    ],
)
def test_stored_optimizers_go_on_training(name, kind, settings, dtype, trained):
    stored = trained[f"{name}, {dtype}"]
    (weight,) = stored["optimizer"].param_groups[0]["params"]
    twin = nn.Parameter(weight.data.copy())
    resumed = kind([twin])
    resumed.load_state_dict(stored["state dict"])
    grads, start = np.array([[0.5, -4], [-0.25, -1], *[[1, 2]] * 30]), np.asarray(weight.data)
    # Without decay of the gradient, a change of rate scales what the later steps add up to.
    before, after = (
        FORMULAS[kind](np.array([1.0, 2.0]), each, 0.25, **settings | {"weight_decay": 0})
        for each in (grads[:2], grads)
    )
    want = (start + (after - before) * 2**-11).astype(dtype)
    for optimizer, param in [(stored["optimizer"], weight), (resumed, twin)]:
        assert contents(optimizer.state_dict()) == contents(stored["state dict"])
        assert optimizer.param_groups[0]["lr"] == 0.25
        optimizer.param_groups[0].update(lr=2**-13, weight_decay=0)
        train(optimizer, param, grads[2:])
        assert_close(param, want, rtol=1e-5, atol=0)


def test_a_stored_norm_of_float16_goes_on_in_float32(trained):
    norm = trained["BatchNorm1d, float16"]
    norm.momentum = 2**-12
    norm(vk.asarray([[1, 2], [3, 6]], "float16"))
    assert norm.weight.dtype == "float16"
    assert norm.running_mean.tolist() == [1 + 2**-12, 2 + 2**-11]


def test_a_stored_checkpoint_loads():
    model = nn.Sequential(nn.Conv1d(1, 2, 2), nn.BatchNorm1d(2))
    model.load_state_dict(nn.load_file(STORED / "checkpoint-1.safetensors"))
    loaded = {name: x.tolist() for name, x in model.state_dict().items()}
    assert loaded == {name: x.tolist() for name, x in filled(model).state_dict().items()}


if __name__ == "__main__":
    (STORED / f"objects-{len(FILES) + 1:03}.pickle").write_bytes(pickle.dumps(objects(), 4))
