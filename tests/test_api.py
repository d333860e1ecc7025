import difflib
import pickle

from tools.api import SNAPSHOT, describe, exports


def test_the_public_api_is_that_of_the_snapshot():
    stored = SNAPSHOT.read_text("utf-8").splitlines()
    changes = [line for line in difflib.ndiff(stored, describe()) if line[0] in "+-"]
    assert not changes, "\n".join(
        [
            "The public API has changed:",
            *changes,
            "If every call that worked still does, run `python -m tools.api` and commit its file.",
        ]
    )


def test_functions_and_classes_are_pickled_by_their_public_paths():
    public = dict(exports())
    for path, value in public.items():
        if callable(value):
            assert f"{value.__module__}.{value.__qualname__}" in public, path
            assert pickle.loads(pickle.dumps(value)) is value
