"""Measures traintrace, two floors, and any other controller.

  traced      traintrace as it ships
  unexported  the same with its exporter off; pods still get their env
  untraced    the same with all tracing off
  floor       a bare client that replays the writes that no traced job can do without
  bare        a bare client that makes the least that would run

Every run gets a fresh API server, and the contenders take turns within each round.
"""

import argparse
import json
import os
import platform
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benches.contenders import Contender
from benches.recording import recorded_script
from benches.report import Runs, table
from benches.script import bare_script
from benches.workloads import WORKLOADS, Figures, Workload
from harness.kube import load_all
from harness.process import run
from harness.tools import KUBERNETES, binaries, say


def workload(text: str) -> tuple[str, int]:
    name, _, count = text.partition(":")
    if name not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(WORKLOADS)}")
    return name, int(count or WORKLOADS[name].default_count)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benches",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "workloads",
        nargs="*",
        type=workload,
        metavar="WORKLOAD[:COUNT]",
        default=[workload("latency"), workload("burst")],
        help=", ".join(f"{name}:{each.default_count}" for name, each in WORKLOADS.items())
        + " (default: latency and burst)",
    )
    parser.add_argument("--runs", type=int, default=3, help="rounds of each (default: 3)")
    parser.add_argument("--only", metavar="NAME,...", help="of the contenders above, and others")
    parser.add_argument(
        "--other",
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="another controller. It gets KUBECONFIG, and {state} stands for an empty folder."
        " The command must become the controller's process; those of one name count together",
    )
    parser.add_argument("--other-crds", type=Path, metavar="DIR", help="the CRDs that they need")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save every run's figures")
    options = parser.parse_args()
    if options.other and not options.other_crds:
        parser.error("--other needs --other-crds")
    return options


def contenders(options: argparse.Namespace) -> list[Contender]:
    ours = binaries(release=True)
    crds = load_all(run(ours / "traintrace", "crds"))
    traced = Contender("traced", crds, ours)
    makers: dict[str, Callable[[], Contender]] = {
        "traced": lambda: traced,
        "unexported": lambda: Contender("unexported", crds, ours, exports=False),
        "untraced": lambda: Contender("untraced", crds, ours, exports=False, injects=False),
        "floor": lambda: Contender("floor", crds, script=recorded_script(traced)),
        "bare": lambda: Contender("bare", crds, script=bare_script()),
    }
    commands = defaultdict(list)
    for name, _, command in (other.partition("=") for other in options.other):
        commands[name].append(command)
    for name, its in commands.items():
        theirs = [
            crd for path in options.other_crds.glob("*.yaml") for crd in load_all(path.read_text())
        ]
        makers[name] = partial(Contender, name, theirs, commands=its)
    chosen = options.only.split(",") if options.only else makers
    if unknown := set(chosen) - makers.keys():
        raise SystemExit(f"--only: no contender is called {', '.join(unknown)}")
    return [makers[name]() for name in chosen]


def take_turns(workload: Workload, order: list[Contender], count: int) -> dict[str, Figures]:
    """One round. The shorter the turns, the less the machine's speed drifts between contenders."""
    figures: dict[str, Figures] = {contender.name: {} for contender in order}
    with ExitStack() as stack:
        runs = [stack.enter_context(closing(workload.run(each, count))) for each in order]
        for turn in zip(*runs, strict=True):
            for so_far, more in zip(figures.values(), turn, strict=True):
                so_far.update(more)
    return figures


def main() -> None:
    options = arguments()
    field = contenders(options)
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    print(
        f"Kubernetes {KUBERNETES}, {cores} {platform.machine()} cores, load {load:.1f} at the start"
    )
    results: dict[str, Runs] = {}
    for name, count in options.workloads:
        title = f"{name}:{count}"
        suited = [contender for contender in field if WORKLOADS[name].suits(contender)]
        if not suited:
            raise SystemExit(f"{name} suits none of the chosen contenders")
        runs = results[title] = {contender.name: [] for contender in suited}
        for round_ in range(options.runs):
            first = round_ % len(suited)
            say(f"{title}, round {round_ + 1} of {options.runs}")
            order = suited[first:] + suited[:first]
            for contender, figures in take_turns(WORKLOADS[name], order, count).items():
                runs[contender].append(figures)
            if options.json:
                options.json.write_text(json.dumps(results, indent=2))
        print(f"\n{table(title, runs)}", flush=True)


if __name__ == "__main__":
    main()
