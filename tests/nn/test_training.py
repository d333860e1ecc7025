"""A whole training step, jitted against eager, and a run that is saved and taken up again."""

import pickle

import numpy as np

import vkops as vk
from tests.support import ROOT, assert_close, sample
from vkops import nn, optim

X = sample((16, 4), "float32")
LABELS = X[:, :3].argmax(1)


def start(wrap):
    nn.manual_seed(0)
    hidden = [nn.Linear(4, 8, bias=False), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.1)]
    model = nn.Sequential(*hidden, nn.Linear(8, 3))
    optimizer = optim.AdamW(model.parameters(), 0.05)

    @wrap
    def step(x, labels):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        return loss

    def losses(count):
        found = []
        for number in range(count):
            model.train(number % 5 < 4)
            optimizer.param_groups[0]["lr"] *= 0.98
            found.append(float(step(X, LABELS)))
        return found

    return model, optimizer, losses


def test_jitted_steps_equal_eager_ones_and_resume_from_a_checkpoint(tmp_path):
    eager, optimizer, losses = start(lambda f: f)
    first = losses(10)
    nn.save_file(eager.state_dict(), tmp_path / "weights")
    saved = pickle.dumps(optimizer.state_dict())
    nn.manual_seed(1)
    later = losses(15)
    assert later[-1] < first[0] / 4

    jitted, optimizer, losses = start(vk.jit)
    np.testing.assert_allclose(losses(13)[:10], first, rtol=1e-4)
    jitted.load_state_dict(nn.load_file(tmp_path / "weights"))
    optimizer.load_state_dict(pickle.loads(saved))
    nn.manual_seed(1)
    np.testing.assert_allclose(losses(15), later, rtol=1e-3)
    got, want = ([*m.buffers(), *(p.grad for p in m.parameters())] for m in (jitted, eager))
    for ours, theirs in zip(got, want, strict=True):
        assert_close(ours, np.asarray(theirs), rtol=1e-3, atol=1e-4)


def test_a_pickle_of_the_first_format_still_opens():
    stored = ROOT / "tests/data/stored/model-1.pickle"
    model, optimizer, x, want = pickle.loads(stored.read_bytes())
    assert_close(model(x), np.asarray(want), rtol=1e-4, atol=1e-5)
    assert optimizer.param_groups[0]["params"][0] is model[0].weight
    assert int(optimizer.state_dict()["state"][0]["step"]) == 1
