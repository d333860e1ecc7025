"""Time this device's tiles, bandwidth and launches, and keep the result for later runs."""

import argparse

import vkops as vk
from vkops._cli.info import describe, show
from vkops._cli.tuner import Tuner
from vkops._runtime.progress import Progress

# Whatever is not timed by then keeps its built-in value. The step in hand is finished first.
SECONDS = 90.0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reset", action="store_true", help="go back to the built-in profile")


def run(args: argparse.Namespace) -> int:
    device = vk.default_device()
    store = device._tunings
    # An unusable cache is reported before the work, and an interrupt leaves the old result.
    store.save(None if args.reset else store.load())
    if args.reset:
        print(f"{device.name} uses the built-in profile.")
        return 0
    print(f"Tuning {device.name} ({device.driver})", flush=True)
    tuner = Tuner(device, SECONDS)
    with Progress("vkops: tuning", tuner.steps, bar=True) as progress:
        tuning, gain = tuner.tune(progress.update)
    store.save(tuning)
    show({name: f"{rate / 5e8:,.1f} GFLOP/s" for name, rate in tuner.rates.items()})
    print(f"Stored: {describe(tuning)}.")
    print(f"Products run {gain:.2f} times as fast as with the built-in profile.")
    if tuner.is_late:
        print("Time ran out. Pipelines are now cached, so a second run gets further.")
    return 0
