"""Real applications under the daemon's default settings, beside an unmanaged guest."""
import argparse
import sys
from pathlib import Path

from apps.debian_guest import IMAGES
from apps.trials import RUN_S, VARIANTS, Runner, Trial
from apps.workloads import APPLICATIONS

LEAST_SHARE = 0.97
ROW = "{:16} {:15} {:>16} {:>11} {:>9} {:>5} {:>7}  {}"
LEGEND = """
Share is of the unmanaged guest's work. Emulation makes time noisy, so it is judged by
  reads  the disk reads that the same work took, where the throttled disk is the bottleneck
  paced  the work done or, if lower, the speed had each disk read held the load up"""


def parse_arguments():
    names = [workload.name for workload in APPLICATIONS]
    parser = argparse.ArgumentParser(prog="./run bench-apps", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    parser.add_argument("--qemu", choices=["7.2", "10"], default="7.2")
    parser.add_argument("--seconds", type=int, default=RUN_S, help="of each run (%(default)s)")
    parser.add_argument("--memory", type=int, metavar="MIB",
                        help="for the guests that run at once (most of what is available)")
    parser.add_argument("--results", type=Path, default=IMAGES / "results", metavar="FOLDER")
    parser.add_argument("--reuse", action="store_true",
                        help="keep earlier runs of the same guest, load and daemon")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no workload {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
    return arguments


def judge(trial, result, unmanaged):
    """Prints a row, and returns whether it passes."""
    share = result.share_of(unmanaged)
    faults = [fault for fault, found in [("a kill", result.kills), ("slowed", share < LEAST_SHARE),
                                         ("the load ended", "status" in result.report)] if found]
    measure = "paced" if trial.workload.units_per_s else "reads"
    print(ROW.format(trial.workload.name, trial.variant,
                     f"{result.work():.0f} {trial.workload.unit}s",
                     f"{result.reads_per_unit():.4f}", f"{result.mean_rss_mib():.0f} MiB",
                     result.kills, f"{share:.1%}",
                     measure + (f"  FAILED: {', '.join(faults)}" if faults else "")))
    return not faults


def main():
    arguments = parse_arguments()
    trials = [Trial(workload, variant, arguments.qemu, arguments.seconds)
              for workload in APPLICATIONS for variant in VARIANTS
              if not arguments.names or workload.name in arguments.names]
    runner = Runner(folder=arguments.results, reuse=arguments.reuse, memory_mib=arguments.memory)
    results = runner.run(trials)
    print(ROW.format("Workload", "Guest", "Work", "Reads/unit", "Mean RSS", "Kills", "Share", "By"))
    passed = [judge(trial, result, results[trial.unmanaged()]) for trial, result in results.items()]
    print(f"{LEGEND}\nTraces and logs are in {arguments.results}")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
