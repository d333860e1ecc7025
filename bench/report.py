"""Results against their targets, as a table and a chart."""

import statistics
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bench.case import Case, Target

# A result, as it is saved in JSON.
Row = dict[str, Any]

HEADER = "| Work | vkops | Peers | NumPy | Speed ratio (target) |\n|---|---|---|---|---|"


def make_row(case: Case, seconds: dict[str, float], earlier: list[Row], bandwidth: float) -> Row:
    """A case's timings, with a speed ratio for each target whose yardstick was measured."""
    yardsticks = {row["name"]: row["seconds"]["vkops"] for row in earlier if row["seconds"]}
    yardsticks |= seconds | {"copy": case.moved / bandwidth}
    ratios = []
    for goal, than in case.targets:
        theirs = yardsticks.get(than) if isinstance(than, str) else than
        if theirs:
            label = than if isinstance(than, str) else duration(than)
            ratios.append({"than": label, "ratio": theirs / seconds["vkops"], "target": goal})
    return {"name": case.name, "group": case.group, "seconds": seconds, "ratios": ratios}


def memory_row(name: str, target: Target, peaks: dict[str, int]) -> Row:
    """Peaks of memory. As with times, a ratio above 1 is in our favour."""
    goal, than = target
    theirs = [peak for peer, peak in peaks.items() if peer == than]
    ratios = [{"than": than, "ratio": peak / peaks["vkops"], "target": goal} for peak in theirs]
    label = f"{name}, peak memory"
    return {"name": label, "group": "", "seconds": {}, "bytes": peaks, "ratios": ratios}


def group_means(rows: list[Row]) -> list[Row]:
    """For each group of cases, the geometric mean of their ratios."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row["group"] and row["ratios"]:
            groups.setdefault(row["group"], []).append(row["ratios"][0])
    return [
        {
            "name": f"{name}, geometric mean",
            "group": "",
            "seconds": {},
            "ratios": [each[0] | {"ratio": statistics.geometric_mean(r["ratio"] for r in each)}],
        }
        for name, each in groups.items()
    ]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 0.9995:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


def table_line(row: Row) -> str:
    figures = {name: duration(seconds) for name, seconds in row["seconds"].items()}
    figures |= {name: f"{peak / 2**20:.0f} MiB" for name, peak in row.get("bytes", {}).items()}
    ours, numpy = figures.pop("vkops", ""), figures.pop("numpy", "")
    peers = [f"{name} {figure}" for name, figure in figures.items()]
    ratios = [f"{each['ratio']:.2f} x {each['than']}{_goal(row, each)}" for each in row["ratios"]]
    return f"| {row['name']} | {ours} | {', '.join(peers)} | {numpy} | {'; '.join(ratios)} |"


def section(title: str, rows: list[Row]) -> str:
    return "\n".join(["", f"### {title}", "", HEADER, *map(table_line, rows), ""])


def _goal(row: Row, ratio: Row) -> str:
    if row["group"]:
        return ""
    return f" ({ratio['target']:g}{'' if ratio['ratio'] >= ratio['target'] else ', **missed**'})"


def draw_chart(rows: list[Row], title: str, path: Path) -> None:
    """Our speed against the fastest GPU peer in each case, or against NumPy where there is none."""
    bars = {}
    for row in rows:
        others = {name: time for name, time in row["seconds"].items() if name != "vkops"}
        if len(others) > 1:
            others.pop("numpy", None)
        if others:
            peer = min(others, key=others.__getitem__)
            bars[f"{row['name']} ({peer})"] = others[peer] / row["seconds"]["vkops"]
    figure = Figure(figsize=(10, 1.5 + 0.22 * len(bars)), layout="constrained")
    axes = figure.subplots()
    colors = ["#2a7ab0" if ratio >= 1 else "#d08a3c" for ratio in bars.values()]
    drawn = axes.barh(list(bars), [ratio - 1 for ratio in bars.values()], left=1, color=colors)
    axes.bar_label(drawn, [f"{ratio:.2f}" for ratio in bars.values()], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.set(xscale="log", xlabel="vkops's speed over the peer's", title=title, xmargin=0.1)
    axes.set_ylim(len(bars), -1)
    axes.tick_params(axis="y", labelsize=8)
    figure.savefig(path, dpi=110)
