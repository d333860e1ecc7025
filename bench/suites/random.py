"""Random numbers. NumPy draws other ones, so a result is checked by its mean and deviation."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Prepared, Run, Target
from bench.libraries import cupy, torch


def same_moments(ours: Any, reference: Any) -> bool:
    got, want = np.asarray(ours), np.asarray(reference)
    allowed = 8 * want.std() / np.sqrt(want.size)
    close = abs(got.mean() - want.mean()) < allowed and abs(got.std() - want.std()) < allowed
    return got.shape == want.shape and got.dtype == want.dtype and bool(close)


def drawing(make: Callable[[int], Any], draw: Callable[[Any], Any]) -> Prepared:
    def prepare() -> Callable[[], Any]:
        rng = make(0)
        return lambda: draw(rng)

    return Prepared(prepare)


def case(name: str, draw: Callable[[Any], Any], peers: Mapping[str, Run], ratio: float = 0) -> Case:
    ours, numpys = drawing(vk.random.default_rng, draw), drawing(np.random.default_rng, draw)
    targets = [Target(ratio, peer) for peer in peers if ratio]
    return Case(name, [], ours, numpys, peers, targets, check=same_moments)


def peers_of(in_torch: Run, draw: Callable[[Any], Any], legacy: Run) -> dict[str, Run]:
    """PyTorch, and both of CuPy's interfaces, which have different kernels."""
    generator = drawing(lambda seed: cupy.random.default_rng(seed), draw)
    return {"torch": in_torch, "cupy": generator, "cupy.random": legacy}


def on_full(function: Callable[[Any], Any], size: int, value: float) -> Prepared:
    """PyTorch takes a parameter for each value, in float32."""
    return Prepared(lambda: functools.partial(function, torch.full((size,), value, device="cuda")))


def poisson(lam: float, size: int) -> Case:
    def draw(rng: Any) -> Any:
        return rng.poisson(lam, size)

    peers = peers_of(
        on_full(lambda x: torch.poisson(x), size, lam), draw, lambda: draw(cupy.random)
    )
    return case(f"random poisson, mean {lam:g}", draw, peers, 0.7)


def gamma(shape: float, size: int) -> Case:
    def draw(rng: Any) -> Any:
        return rng.standard_gamma(shape, size, dtype=np.float32)

    in_torch = on_full(lambda x: torch._standard_gamma(x), size, shape)
    peers = peers_of(in_torch, draw, lambda: draw(cupy.random))
    return case(f"random gamma, shape {shape:g}", draw, peers, 0.7)


def cases(full: bool) -> Iterator[Case]:
    size = 1 << (24 if full else 16)
    yield case(
        "random normal",
        lambda rng: rng.standard_normal(4 * size, "float32"),
        {"torch": lambda: torch.randn(4 * size, device="cuda")},
        0.7,
    )
    yield case(
        "random uniform",
        lambda rng: rng.random(4 * size, "float32"),
        {"torch": lambda: torch.rand(4 * size, device="cuda")},
    )
    peers = peers_of(
        lambda: torch.randint(1000, (size,), device="cuda"),
        lambda rng: rng.integers(1000, size=size),
        lambda: cupy.random.randint(1000, size=size),
    )
    yield case("random integers", lambda rng: rng.integers(1000, size=size), peers, 0.9)
    yield case(
        "random permutation",
        lambda rng: rng.permutation(size // 4),
        {"torch": lambda: torch.randperm(size // 4, device="cuda")},
    )
    yield from (poisson(lam, size) for lam in (4.0, 100.0, 1e6))
    yield from (gamma(shape, size) for shape in (0.5, 2.0))
