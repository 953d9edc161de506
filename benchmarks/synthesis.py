"""Times `mmcsc synthesize`, start-up included, against a test server that takes a fixed time a call."""

import argparse
import resource
import sys
import tempfile
import time

from tests.installation import Installation
from tests.scripted_server import ScriptedServer
from tests.synthesis.installed import prepare_installation

TARGET = 1.2


def children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=429, help="dialogues")
    parser.add_argument("--at-once", type=int, default=32, help="the endpoint's concurrency")
    parser.add_argument("--seconds", type=float, default=1.0, help="for each call")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ScriptedServer(seconds=options.seconds) as server:
        installation = Installation(folder)
        command = prepare_installation(installation, server, min(options.count, 429), options.at_once)
        began, cpu_before = time.perf_counter(), children_cpu()
        print(installation.run(*command, "--count", options.count), end="")
        took, cpu = time.perf_counter() - began, children_cpu() - cpu_before
    calls = options.count * 8
    bound = calls * options.seconds / options.at_once
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    print(f"{len(server.calls):,} calls, at most {server.most_at_once} at once, in {took:.1f} s")
    print(f"{1000 * cpu / calls:.1f} ms of CPU a call, {peak:.0f} MB at the peak")
    print(f"{took / bound:.3f} times the bound of {bound:.1f} s; the target is {TARGET}")
    if took > TARGET * bound or len(server.calls) != calls or server.most_at_once > options.at_once:
        sys.exit("The target is missed.")


if __name__ == "__main__":
    main()
