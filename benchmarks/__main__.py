"""Installs this checkout and the peers, generates the workloads, and prints the figures."""

import argparse
from pathlib import Path

from benchmarks import cores, importers, live, memory, sites, speed
from benchmarks.measuring import Bench

SUITES = {
    "speed": speed.against_xmllint,
    "earlier": speed.beside_earlier_commit,
    "cliffs": speed.cliffs,
    "peers": speed.against_peers,
    "jobs": speed.parallel_jobs,
    "cores": cores.one_output,
    "importers": importers.own_code,
    "share": speed.share,
    "memory": memory.at_two_sizes,
    "tables": memory.tables,
    "workbook": memory.workbook_limit,
    "map": live.rewrite_map,
    "probing": live.probing,
    "site": sites.built_site,
    "sites": live.many_sites,
    "chart": memory.chart,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; default: all"
    )
    parser.add_argument(
        "--entries", type=int, default=500_000, help="the large size is ten times this"
    )
    parser.add_argument("--runs", type=int, default=3, help="how many runs a median is taken of")
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / "work")
    options = parser.parse_args()
    for name in set(options.suites) - SUITES.keys():
        parser.error(f"no suite is called {name}")
    bench = Bench(options.work.resolve(), options.entries, options.runs)
    bench.install(
        with_peers=not options.suites or bool({"speed", "peers", "chart"} & {*options.suites})
    )
    for name in options.suites or SUITES:
        print(f"\n## {name}\n", flush=True)
        SUITES[name](bench)


main()
