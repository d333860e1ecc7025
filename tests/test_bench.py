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


def test_a_wrong_result_is_not_timed():
    case = Case("wrong", [np.ones(4, "float32")], vk.negative, np.positive)
    with pytest.raises(ArithmeticError, match="differs"):
        measure(case, available(), True, contextlib.nullcontext())


def test_a_run_writes_json_a_table_and_a_chart(tmp_path, monkeypatch):
    arguments = ["unary", "--small", "-k", "exp, float32", "--jobs", "2", "--output", str(tmp_path)]
    monkeypatch.setattr(sys, "argv", ["bench", *arguments])
    assert not main()
    (row,) = json.loads((tmp_path / "results.json").read_text("utf-8"))["results"]
    assert min(row["seconds"]["vkops"], row["seconds"]["numpy"]) > 0
    assert f"| {row['name']} |" in (tmp_path / "results.md").read_text("utf-8")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
