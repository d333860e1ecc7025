import dask.array as da
import numpy as np
import pytest

import vkops as vk
from tests.ecosystem.clients import check
from tests.support import assert_same, run_python, sample

CASES = {
    "arithmetic": lambda x, y: x * 2 + y,
    "mean": lambda x: x.mean(axis=0),
    "argmax": lambda x: x.argmax(),
    "tensordot": lambda x, y: np.tensordot(x, y, (0, 0)),
    "indexing": lambda x: x[[7, 1, 3], ::-1],
}


def chunked(values):
    return da.from_array(values, chunks=(6, 2)).map_blocks(vk.asarray)


@pytest.mark.parametrize("name", CASES)
def test_chunks_stay_on_the_device(name):
    check(CASES[name], chunked, lambda result: result.compute(scheduler="threads"))


def test_a_dask_array_meets_a_device_array_once_the_type_is_registered():
    da.register_chunk_type(vk.Array)
    a = sample((12, 4), "float32")
    x = vk.asarray(a)
    assert_same((chunked(a) + x).compute(), a + a)
    assert_same((x + chunked(a)).compute(), a + a)


def test_morphology_and_a_reduction_on_two_worker_processes():
    run_python("""
        import os
        import dask
        import dask.array as da
        import scipy.ndimage
        from distributed import Client, LocalCluster
        from tests.support import assert_same, sample

        image = sample((64, 90), "uint8")
        want = scipy.ndimage.grey_opening(image, size=3)
        # Dask's own limits on starting and stopping are too short for a busy machine.
        dask.config.set({"distributed.comm.timeouts.connect": "120s"})
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
        with cluster, Client(cluster) as client:
            assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
            # Each worker holds half of the image, so the halos must travel between them.
            halves = [
                da.from_array(half, chunks=(32, 30)).map_blocks(vk.asarray).persist(workers=worker)
                for half, worker in zip(np.split(image, 2), client.nthreads(), strict=True)
            ]
            opened = da.concatenate(halves).map_overlap(
                vk.ndimage.grey_opening, size=3, depth=2, boundary="none", meta=halves[0]._meta
            )
            pixels, total = da.compute(opened, opened.sum())
            assert_same(pixels, want)
            assert_same(total, want.sum())
            assert all(client.run(lambda: vk.memory_stats()["peak_in_use"]).values())
            client.close()
            for worker in list(cluster.workers.values()):
                cluster.sync(worker.close, timeout=60)
    """)
