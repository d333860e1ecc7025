"""Compile shaders/ to SPIR-V with glslangValidator, skipping what is up to date.

Each `family/name.comp` becomes `family/name.spv`. Comment lines in a shader ask for more:

    // features: int64 float64   also build every combination, with -DINT64 and so on, as
                                 `name+int64.spv`, `name+float64.spv`, `name+float64+int64.spv`
    // variants: a b+c           build these in place of the plain one: `name+a.spv`, `name+b+c.spv`
    // needs: a GL_SOME_ext      leave out the builds with `a` if glslang lacks that extension

`math/library.comp` is built first. Kernels then lose the functions that it has and that they do not
call, since the linker copies those from it.
"""

import argparse
import functools
import hashlib
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from alignment import align_pointer_loads
from pruning import Compiled, Outline

ROOT = Path(__file__).resolve().parent.parent
SHADERS = ROOT / "shaders"
LIBRARY = SHADERS / "math" / "library.comp"
INCLUDE = re.compile(r'^\s*#include\s+"([^"]+)"', re.MULTILINE)


class Build(NamedTuple):
    source: Path
    tags: tuple[str, ...]
    target: Path


def directive(source: Path, name: str) -> list[list[str]]:
    """The words of each `// name:` line."""
    lines = re.findall(rf"^// {name}:(.*)$", source.read_text("utf-8"), re.MULTILINE)
    return [line.split() for line in lines]


@functools.cache
def included_by(source: Path) -> list[Path]:
    paths = (SHADERS / name for name in INCLUDE.findall(source.read_text("utf-8")))
    return [path for path in paths if path.exists()]


@functools.cache
def digest(source: Path) -> str:
    """A hash of a file and of everything that it includes."""
    parts = [source.read_text("utf-8"), *map(digest, included_by(source))]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


@functools.cache
def has_math(source: Path) -> bool:
    return source.is_relative_to(LIBRARY.parent) or any(map(has_math, included_by(source)))


@functools.cache
def outlines_of(library: Path) -> frozenset[Outline]:
    return frozenset(Compiled(library.read_bytes()).outlines.values())


@functools.cache
def has_extension(glslang: str, extension: str) -> bool:
    probe = f"#version 460\n#extension {extension} : require\nvoid main() {{}}\n"
    with tempfile.TemporaryDirectory() as folder:
        command = [glslang, "--stdin", "-S", "comp", "--target-env", "vulkan1.2"]
        done = subprocess.run(command, input=probe, text=True, capture_output=True, cwd=folder)
    return done.returncode == 0


def builds_of(source: Path, output: Path, glslang: str) -> Iterator[Build]:
    features = [word for line in directive(source, "features") for word in line]
    variants = [word.split("+") for line in directive(source, "variants") for word in line]
    lacking = {tag for tag, name in directive(source, "needs") if not has_extension(glslang, name)}
    stem = source.relative_to(SHADERS).with_suffix("").as_posix()
    for variant, count in itertools.product(variants or [[]], range(len(features) + 1)):
        for chosen in itertools.combinations(features, count):
            tags = tuple(sorted([*variant, *chosen]))
            if lacking.isdisjoint(tags):
                yield Build(source, tags, output / ("+".join([stem, *tags]) + ".spv"))


def compile_one(build: Build, glslang: str, toolchain: str, library: Path) -> str:
    """Bring one file up to date. Returns the tools' complaint, or nothing."""
    stamp = build.target.with_suffix(".stamp")
    state = toolchain + digest(build.source) + (digest(LIBRARY) if has_math(build.source) else "")
    if build.target.exists() and stamp.exists() and stamp.read_text("utf-8") == state:
        return ""
    print(f"compiling {build.target.parent.name}/{build.target.name}\n", end="", flush=True)
    build.target.parent.mkdir(parents=True, exist_ok=True)
    stamp.unlink(missing_ok=True)
    # A running program may read the target, so it is replaced in one step.
    draft = build.target.with_suffix(".draft")
    # Uncalled functions are kept for the linker, which binds a kernel's hooks to them.
    options = ["--quiet", "--target-env", "vulkan1.2", "--keep-uncalled", f"-I{SHADERS}"]
    defines = [f"-D{tag.upper()}" for tag in build.tags]
    run = functools.partial(subprocess.run, capture_output=True, text=True, check=True)
    try:
        run([glslang, *options, *defines, "-o", draft, build.source])
        module = Compiled(draft.read_bytes())
        align_pointer_loads(module)
        if build.source == LIBRARY:
            draft.write_bytes(module.as_library())
        else:
            shipped = outlines_of(library) if has_math(build.source) else ()
            draft.write_bytes(module.as_kernel(shipped))
        if validator := shutil.which("spirv-val", path=Path(glslang).parent):
            run([validator, "--target-env", "vulkan1.2", draft])
    except subprocess.CalledProcessError as error:
        for path in (draft, build.target):
            path.unlink(missing_ok=True)
        return f"{build.target.name}:\n{error.stdout}{error.stderr}"
    draft.replace(build.target)
    stamp.write_text(state, "utf-8")
    return ""


def main() -> None:
    parser = argparse.ArgumentParser(description="Compile shaders/ to SPIR-V.")
    parser.add_argument("--output", type=Path, default=ROOT / "spirv")
    parser.add_argument("--glslang", default="glslangValidator")
    parser.add_argument("--only", metavar="TAG", help="compile only the builds with this tag")
    args = parser.parse_args()
    glslang = shutil.which(args.glslang)
    if glslang is None:
        sys.exit(f"{args.glslang} was not found. On Debian or Ubuntu, install glslang-tools.")

    version = subprocess.run([glslang, "--version"], capture_output=True, text=True).stdout
    scripts = (Path(__file__).with_stem(name) for name in ("build_shaders", "alignment", "pruning"))
    toolchain = version + "".join(map(digest, scripts))
    sources = sorted(SHADERS.rglob("*.comp"))
    builds = [build for source in sources for build in builds_of(source, args.output, glslang)]
    for stale in set(args.output.rglob("*.spv")) - {build.target for build in builds}:
        stale.unlink()
    library = args.output / LIBRARY.relative_to(SHADERS).with_suffix(".spv")
    update = functools.partial(compile_one, glslang=glslang, toolchain=toolchain, library=library)
    first = [build for build in builds if build.source == LIBRARY]
    rest = [build for build in builds if build not in first and args.only in (None, *build.tags)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for stage in (first, rest):
            if report := "".join(pool.map(update, stage)):
                sys.exit(report)


if __name__ == "__main__":
    main()
