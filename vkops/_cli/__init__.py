"""The commands of `python -m vkops`."""

import argparse
import os
import sys

from vkops._cli import check, compile, info, run, tune
from vkops._errors import DeviceError

# What a shell reports for a command that SIGPIPE or SIGINT ended.
CLOSED_PIPE_STATUS, INTERRUPTED_STATUS = 141, 130


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m vkops")
    commands = parser.add_subparsers(required=True, metavar="command")
    for module in (info, check, tune, compile, run):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def main() -> int:
    """Run the command that the arguments name, and return the exit status."""
    args = make_parser().parse_args()
    try:
        status = int(args.run(args))
        print(end="", flush=True)
        return status
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE_STATUS
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS
    except (
        DeviceError,
        ImportError,
        IndexError,
        MemoryError,
        OSError,
        OverflowError,
        TypeError,
        ValueError,
    ) as error:
        print(f"vkops: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 2
