"""The commands of `python -m vkops`."""

import argparse
import sys

from vkops._cli import check, compile, info, run
from vkops._errors import DeviceError


def main() -> int:
    """Run the command that the arguments name, and return the exit status."""
    parser = argparse.ArgumentParser(prog="python -m vkops")
    commands = parser.add_subparsers(required=True, metavar="command")
    for module in (info, check, compile, run):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args()
    try:
        return int(args.run(args))
    except (DeviceError, ImportError, IndexError, OSError, TypeError, ValueError) as error:
        print(f"vkops: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 2
