"""PageRank of a random web by power iteration on the device, checked against SciPy's solver."""

import argparse
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from numpy.typing import NDArray

import vkops as vk
from vkops import sparse

DAMPING = 0.85
LINKS_PER_PAGE = 8
# Of the ranks' total change in one step. The ranks add up to 1.
TOLERANCE = 1e-6
MAX_STEPS = 200


def random_links(pages: int) -> NDArray[np.int64]:
    """Pairs (target, source), some repeated. A few pages get most links, and some have none."""
    rng, count = np.random.default_rng(0), LINKS_PER_PAGE * pages
    targets = rng.permutation(pages)[(pages * rng.random(count) ** 4).astype(int)]
    return np.stack([targets, rng.integers(0, pages - pages // 10, count)], 1)


@vk.jit
def step(transitions: sparse.COO, ranks: vk.Array) -> tuple[vk.Array, vk.Array]:
    followed = DAMPING * (transitions @ ranks)
    # Surfers who follow no link, or find none, jump to any page.
    new = followed + (1 - followed.sum()) / ranks.size
    return new, abs(new - ranks).sum()


def pagerank(links: sparse.COO) -> tuple[vk.Array, int]:
    """Each page's rank, and the number of steps that it took."""
    transitions = links.coalesce() / links.sum(0)
    ranks = vk.full(links.shape[0], 1 / links.shape[0], vk.float32)
    for steps in range(1, MAX_STEPS + 1):
        ranks, change = step(transitions, ranks)
        if change < TOLERANCE:
            return ranks, steps
    raise ArithmeticError(f"the ranks have not settled after {MAX_STEPS} steps")


def pagerank_in_scipy(links: Any) -> Any:
    """The ranks are proportional to the solution of (I - DAMPING * transitions) x = 1."""
    pages, transitions = links.shape[0], links / np.maximum(links.sum(0), 1)
    system = scipy.sparse.eye_array(pages) - DAMPING * transitions
    solution, _ = scipy.sparse.linalg.gmres(system.tocsr(), np.ones(pages), rtol=1e-10)
    return solution / solution.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200_000)
    pages = parser.parse_args().pages

    pairs = random_links(pages)
    links = sparse.COO(pairs, vk.ones(len(pairs), vk.float32), (pages, pages))
    ranks, steps = pagerank(links)
    print(f"{pages} pages and {links.nnz} links, ranked in {steps} steps on {ranks.device.name}")
    for page in vk.argsort(ranks, descending=True)[:5].tolist():
        print(f"  page {page:>8}: {float(ranks[page]):.5f}")

    want = pagerank_in_scipy(links.to_scipy().astype(np.float64))
    np.testing.assert_allclose(np.asarray(ranks), want, rtol=1e-3)
    print("The ranks match SciPy's.")


if __name__ == "__main__":
    main()
