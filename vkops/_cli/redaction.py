"""Takes personal paths, and the names of the user and the machine, out of a line of text."""

import contextlib
import getpass
import os
import platform
import re
import sysconfig
from collections.abc import Iterable

import numpy as np

import vkops as vk

_SYSTEM = (
    r"(?:/usr(?:/local)?/(?:lib|share)|/etc/|/lib(?:64)?/|/dev/|/opt/homebrew/|[A-Z]:\\+Windows\\)"
)
# Folders may have spaces in their names, so a path is taken to reach the line's last separator.
_PATH = re.compile(
    rf"""(?<![\w/\\.)\]>-])(?<!https:)(?!{_SYSTEM})
    (?:~?/|[A-Z]:[/\\]+|\\{{2,}})(?=[\w.<])(?:[^"\n]*[/\\])?(?P<last>[^\s"',:;)]*)""",
    re.VERBOSE | re.IGNORECASE,
)
# The names of such files are kept: they tell which module, driver or layer it was.
_PROGRAM = re.compile(r"[\w.+-]+\.(?:py|pyd|so|dll|dylib|json)(?:\.\d+)*\.?")


class Redactor:
    def __init__(self, paths: Iterable[str]) -> None:
        """`paths` are any that the text may hold, beside the home and working folders."""
        home = os.path.expanduser("~")
        names = {platform.node(), platform.node().partition(".")[0], os.path.basename(home)}
        with contextlib.suppress(KeyError, OSError):  # an account with no name
            names.add(getpass.getuser())
        self._names = re.compile(rf"(?<![^\W_])(?:{_any_of(names)})(?![^\W_])", re.IGNORECASE)

        private = {home, *paths}
        with contextlib.suppress(OSError):  # the working directory is gone
            private.add(os.getcwd())
        folders = {os.path.dirname(path) if _is_program(path) else path for path in private}
        self._folders = {
            folder: "/<private>"
            for folder in folders
            if os.path.basename(folder) and not re.match(_SYSTEM, folder + os.sep, re.IGNORECASE)
        }
        self._folders |= {
            sysconfig.get_path("stdlib"): "<stdlib>",
            os.path.dirname(np.__path__[0]): "<site-packages>",
            **dict.fromkeys(vk.__path__, "vkops"),
        }
        self._known = re.compile(rf"(?<![\w.])(?:{_any_of(self._folders)})(?![\w.-])")

    def __call__(self, line: str) -> str:
        line = self._known.sub(lambda found: self._folders[found[0]], line)
        line = _PATH.sub(
            lambda found: f"<path>/{found['last']}" if _is_program(found["last"]) else "<path>",
            line,
        )
        return self._names.sub("<name>", line)


def _is_program(path: str) -> bool:
    return bool(_PROGRAM.fullmatch(os.path.basename(path)))


def _any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of these that matches."""
    return "|".join(map(re.escape, sorted(filter(None, words), key=len, reverse=True))) or "(?!)"
