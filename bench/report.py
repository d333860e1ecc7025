"""Results against their targets, as a table and a chart."""

import json
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from bench.case import Case, Target

# A result, as it is saved in JSON.
Row = dict[str, Any]

HEADER = "| Work | vkops | Peers | NumPy | Speed ratio (target) |\n|---|---|---|---|---|"


class Outcome(NamedTuple):
    rows: list[Row]
    failures: list[str]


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


def leads(rows: list[Row], on_gpu: bool) -> list[float]:
    """Our speed over that of the fastest GPU peer, or of NumPy, in each case that has one."""
    ratios = []
    for seconds in (row["seconds"] for row in rows):
        others = seconds.keys() - {"vkops", "numpy"} if on_gpu else seconds.keys() & {"numpy"}
        if others:
            ratios.append(min(seconds[name] for name in others) / seconds["vkops"])
    return ratios


def draw_chart(suites: dict[str, list[Row]], title: str, path: Path) -> None:
    """A line for each suite, with a dot for each case and a mark at their geometric mean."""
    on_gpu = any(leads(rows, True) for rows in suites.values())
    lines = {suite: ratios for suite, rows in suites.items() if (ratios := leads(rows, on_gpu))}
    means = {suite: statistics.geometric_mean(ratios) for suite, ratios in lines.items()}
    order = sorted(lines, key=means.__getitem__)
    figure = Figure(figsize=(8, 1.3 + 0.26 * len(order)), layout="constrained")
    axes = figure.subplots()
    for place, suite in enumerate(order):
        colors = ["#2a7ab0" if ratio >= 1 else "#d08a3c" for ratio in lines[suite]]
        axes.scatter(lines[suite], [place] * len(colors), s=22, color=colors, alpha=0.6)
        axes.scatter(means[suite], place, s=150, color="black", marker="|")
    axes.axvline(1, color="grey", linewidth=0.8)
    peer = "the fastest GPU peer's" if on_gpu else "NumPy's"
    label = f"vkops's speed over {peer}: each case (dots), and their geometric mean"
    axes.set(xscale="log", xlabel=label, title=title)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(order)), [f"{suite}  {means[suite]:.2f}" for suite in order])
    axes.grid(axis="y", alpha=0.2)
    figure.savefig(path, dpi=110)


def save(outcomes: dict[str, Outcome], setting: str, device: str, folder: Path) -> None:
    """Write results.json, results.md and chart.png."""
    folder.mkdir(parents=True, exist_ok=True)
    saved = {"setting": setting, "suites": {name: x._asdict() for name, x in outcomes.items()}}
    (folder / "results.json").write_text(json.dumps(saved, indent=1), "utf-8")
    tables = "".join(section(suite, each.rows) for suite, each in outcomes.items())
    (folder / "results.md").write_text(f"{setting}\n{tables}", "utf-8")
    draw_chart({name: each.rows for name, each in outcomes.items()}, device, folder / "chart.png")
