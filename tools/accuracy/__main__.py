"""Prints a table of the largest errors."""

import argparse
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import vkops as vk

from . import DTYPES, FUNCTIONS, Function, sweep, sweep_special
from .special import ROWS, Row


def main() -> None:
    parser = argparse.ArgumentParser(description="Print each function's largest error in ULP.")
    parser.add_argument("names", nargs="*", help="the functions to sweep (default: all)")
    parser.add_argument("--count", type=int, help="samples (default: 50,000, or 1,000 if special)")
    parser.add_argument("--special", action="store_true", help="sweep those of vkops.special")
    parser.add_argument("--dtypes", nargs="+", default=DTYPES, choices=DTYPES)
    parser.add_argument("--where", action="store_true", help="show the worst operands too")
    args = parser.parse_args()
    dtypes = [each for each in args.dtypes if each != "float16" or not args.special]
    print(f"{vk.default_device().name}\n")
    print("| Function |", " | ".join(dtypes), "|\n|---|" + "--:|" * len(dtypes))

    def cell(function: Function | Row, dtype: str) -> str:
        if np.dtype(dtype).kind not in function.kinds:
            return ""
        if isinstance(function, Row):
            error, worst = sweep_special(function, dtype, args.count or 1_000)
        else:
            error, worst = sweep(function, dtype, args.count or 50_000)
        return f"{error:.2f}" + (f" at {', '.join(map(str, worst))}" if args.where else "")

    def row(function: Function | Row) -> str:
        return f"| `{function.name}` | {' | '.join(cell(function, each) for each in dtypes)} |"

    table: Sequence[Function | Row] = ROWS if args.special else FUNCTIONS
    chosen = [each for each in table if each.name.partition("(")[0] in args.names or not args.names]
    # mpmath's precision is one setting for all threads.
    with ThreadPoolExecutor(1 if args.special else None) as pool:
        for line in pool.map(row, chosen):
            print(line, flush=True)


if __name__ == "__main__":
    main()
