"""Check vkops against the compilers of GPUs that are not at hand."""

import argparse
import importlib
import pkgutil
import sys
import time

from . import parts


def main() -> None:
    modules = {
        found.name: importlib.import_module(f"{parts.__name__}.{found.name}")
        for found in pkgutil.iter_modules(parts.__path__)
    }
    listing = (f"  {name:<12}{' '.join(part.TARGETS)}" for name, part in modules.items())
    parser = argparse.ArgumentParser(
        prog="python -m tools.vendors",
        description=__doc__,
        epilog="\n".join(["parts and their targets:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", help="parts or targets; by default, all")
    names = set(parser.parse_args().names or modules)
    if unknown := names.difference(modules, *(part.TARGETS for part in modules.values())):
        parser.error(f"no part or target {', '.join(sorted(unknown))}; --help lists them")

    failures: list[str] = []
    for name, part in modules.items():
        if targets := [target for target in part.TARGETS if {name, target} & names]:
            print(f"== {name}", flush=True)
            start = time.perf_counter()
            failures += (f"{name}: {failure}" for failure in part.run(targets))
            print(f"== {name} took {time.perf_counter() - start:.0f} s", flush=True)
    if failures:
        sys.exit("\n".join([*failures, f"{len(failures)} FAILED"]))
    print("All passed.")


if __name__ == "__main__":
    main()
