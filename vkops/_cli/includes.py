"""Reads GLSL as editors save it. glslang would read included files itself, and refuses a BOM."""

import re
from collections.abc import Sequence
from pathlib import Path

_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)"([^"\n]+)"', re.MULTILINE)


class Sources:
    """Decoded copies of the files that a shader includes, in a scratch folder.

    Attributes:
        copies: The copy of each file so far.
    """

    def __init__(self, folders: Sequence[Path], scratch: Path) -> None:
        self.copies: dict[Path, Path] = {}
        self._folders, self._scratch = folders, scratch

    def text(self, file: Path, includers: Sequence[Path] = ()) -> str:
        """A file's text, in which each `#include` names a copy in the scratch folder."""
        # GLSL is ASCII outside comments, so other bytes cannot change the result.
        text = file.read_text("utf-8-sig", errors="replace")
        if "\0" in text:
            raise ValueError(f"{file} is UTF-16 or binary; save it as UTF-8")
        nearest = [file.parent, *includers]

        def redirected(match: re.Match[str]) -> str:
            for folder in (*nearest, *self._folders):
                if (included := folder / match[2]).is_file():
                    return f'{match[1]}"{self._copy(included.resolve(), nearest).name}"'
            # It may be under an `#if` that is false. If not, glslang reports it.
            return match[0]

        return _INCLUDE.sub(redirected, text)

    def _copy(self, file: Path, includers: Sequence[Path]) -> Path:
        if file not in self.copies:
            self.copies[file] = self._scratch / f"decoded-include-{len(self.copies)}.glsl"
            self.copies[file].write_text(self.text(file, includers), "utf-8")
        return self.copies[file]

    def with_original_names(self, report: str) -> str:
        """The compiler's messages, about the files that the user has."""
        for file, copy in self.copies.items():
            for name in (f"{copy.parent}/{copy.name}", copy.as_posix()):
                report = report.replace(name, str(file))
        return report
