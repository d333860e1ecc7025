"""Compile a GLSL compute shader, which may include vkops's lib/ and math/, for vkops.Kernel."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from vkops._cli.includes import Sources
from vkops._runtime.kernel import SPIRV
from vkops._runtime.vetting import UserShader


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="default: the source's name, with .spv")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    parser.add_argument("-I", dest="includes", action="append", default=[], metavar="FOLDER")


def run(args: argparse.Namespace) -> int:
    source: Path = args.source
    output: Path = args.output or source.with_suffix(".spv")
    if output.resolve() == source.resolve():
        raise ValueError(f"{source} is the output too; the source must be GLSL")
    glslang = shutil.which("glslangValidator")
    if glslang is None:
        raise FileNotFoundError("glslangValidator was not found; install glslang-tools")

    folders = [*map(Path, args.includes), SPIRV.with_name("shaders"), Path()]
    with tempfile.TemporaryDirectory() as scratch:
        built, sources = Path(scratch, "shader.spv"), Sources(folders, Path(scratch))
        text = sources.text(source)
        # The user's folders serve an include that is not plain enough to be redirected.
        options = [f"-I{folder}" for folder in (scratch, source.parent, *folders)]
        options += [f"-D{name}" for name in args.defines]
        command = [glslang, "--stdin", "-S", "comp", "--quiet", "--target-env", "vulkan1.2"]
        done = subprocess.run(
            [*command, *options, "-o", built], input=text, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            report = (done.stdout + done.stderr).strip().replace("ERROR: stdin:", f"{source}:")
            raise ValueError(f"{source} does not compile:\n{sources.with_original_names(report)}")
        code = built.read_bytes()
    try:
        UserShader(source.stem, code)
    except ValueError as error:
        raise ValueError(f"{source} compiles, but vkops cannot launch it: {error}") from None
    output.write_bytes(code)
    print(f"Wrote {output}")
    return 0
