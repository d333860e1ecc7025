import contextlib
import json
import sys

import numpy as np
import pytest

import vkops as vk
from bench.__main__ import main
from bench.case import Case
from bench.libraries import available
from bench.measure import measure
from bench.report import Outcome


def test_a_wrong_result_is_not_timed():
    case = Case("wrong", [np.ones(4, "float32")], vk.negative, np.positive)
    with pytest.raises(ArithmeticError, match="differs"):
        measure(case, available(), True, contextlib.nullcontext())


def test_a_run_writes_json_a_table_and_a_chart(tmp_path, monkeypatch):
    arguments = ["unary", "--small", "-k", "exp, float32", "--jobs", "2", "--output", str(tmp_path)]
    monkeypatch.setattr(sys, "argv", ["bench", *arguments])
    assert not main()
    (row,) = json.loads((tmp_path / "results.json").read_text("utf-8"))["suites"]["unary"]["rows"]
    assert min(row["seconds"]["vkops"], row["seconds"]["numpy"]) > 0
    assert f"| {row['name']} |" in (tmp_path / "results.md").read_text("utf-8")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_run_keeps_the_suites_that_ended(tmp_path, monkeypatch):
    def run_suite(suite, **options):
        if suite == "binary":
            raise KeyboardInterrupt
        return Outcome([], ["a failure"])

    monkeypatch.setattr("bench.__main__.run_suite", run_suite)
    monkeypatch.setattr(
        sys, "argv", ["bench", "unary", "binary", "--small", "--output", str(tmp_path)]
    )
    with pytest.raises(KeyboardInterrupt):
        main()
    saved = json.loads((tmp_path / "results.json").read_text("utf-8"))
    assert saved["suites"] == {"unary": {"rows": [], "failures": ["a failure"]}}
