"""Real applications under the daemon's default settings, beside an unmanaged guest."""
import argparse
import sys
from pathlib import Path

from apps.debian_guest import IMAGES
from apps.trials import DEFLATE_ON_OOM, PLAIN, RUN_S, UNMANAGED, VARIANTS, Runner, Trial
from apps.workloads import APPLICATIONS

LEAST_SHARE = 0.97
ROW = "{:16} {:15} {:>16} {:>11} {:>9} {:>5} {:>7}  {}"
LEGEND = """
Share is of the unmanaged guest's work. Emulation makes time noisy, so it is judged by
  reads  the disk reads that the same work took, where the throttled disk is the bottleneck
  paced  the work done or, if lower, the speed had each disk read held the load up"""

LEAST_HELD_SHARE = 0.9
RSS_NOISE_MIB = 16
RANGE_ROW = "{:16} {:>16} {:>9} {:>9}  {}"
RANGE_LEGEND = f"""
The range is from a dry run on the unmanaged guest. It holds if it has both of the plain guest's
  Reported  mean saving in its daemon's report
  Less RSS  mean RSS below the unmanaged guest's, give or take {RSS_NOISE_MIB} MiB of noise. If the
            guest was never resized, all of it is noise, and it is shown in brackets."""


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
    checks = {"a kill": result.kills, "slowed": share < LEAST_SHARE,
              "the load ended": "status" in result.report,
              "the dry run resized it": trial.variant == UNMANAGED and result.was_resized()}
    faults = [fault for fault, found in checks.items() if found]
    measure = "paced" if trial.workload.units_per_s else "reads"
    print(ROW.format(trial.workload.name, trial.variant,
                     f"{result.work():.0f} {trial.workload.unit}s",
                     f"{result.reads_per_unit():.4f}", f"{result.mean_rss_mib():.0f} MiB",
                     result.kills, f"{share:.1%}",
                     measure + (f"  FAILED: {', '.join(faults)}" if faults else "")))
    return not faults


def judge_range(unmanaged, plain):
    """Prints a row, and returns whether the dry run's range holds the real saving."""
    low_mib, high_mib = unmanaged.imagined_range_mib()
    reported_mib = plain.reported_saving_mib()
    less_rss_mib = unmanaged.mean_rss_mib() - plain.mean_rss_mib()
    freed_mib = less_rss_mib if plain.was_resized() else 0
    holds = (low_mib <= reported_mib <= high_mib and
             low_mib - RSS_NOISE_MIB <= freed_mib <= high_mib + RSS_NOISE_MIB)
    less_rss = f"{less_rss_mib:.0f}" if plain.was_resized() else f"({less_rss_mib:.0f})"
    print(RANGE_ROW.format(plain.workload.name, f"{low_mib:.0f} to {high_mib:.0f}",
                           f"{reported_mib:.0f}", less_rss, "yes" if holds else "NO"))
    return holds


def judge_ranges(by_variant):
    print("\n" + RANGE_ROW.format("Workload", "Range, MiB", "Reported", "Less RSS", "Holds"))
    held = list(map(judge_range, by_variant[UNMANAGED], by_variant[PLAIN]))
    print(f"{RANGE_LEGEND}\nThe range holds for {sum(held)} of {len(held)} workloads.")
    return sum(held) / len(held) >= LEAST_HELD_SHARE


def print_total_rss(by_variant):
    totals_mib = {variant: sum(result.mean_rss_mib() for result in results)
                  for variant, results in by_variant.items()}
    managed = [f"{variant} {totals_mib[variant]:.0f} MiB "
               f"({totals_mib[variant] / totals_mib[UNMANAGED]:.1%})"
               for variant in (DEFLATE_ON_OOM, PLAIN)]
    print(f"Sum of mean RSS: unmanaged {totals_mib[UNMANAGED]:.0f} MiB,", ", ".join(managed))


def main():
    arguments = parse_arguments()
    trials = [Trial(workload, variant, arguments.qemu, arguments.seconds)
              for workload in APPLICATIONS for variant in VARIANTS
              if not arguments.names or workload.name in arguments.names]
    runner = Runner(folder=arguments.results, reuse=arguments.reuse, memory_mib=arguments.memory)
    results = runner.run(trials)
    print(ROW.format("Workload", "Guest", "Work", "Reads/unit", "Mean RSS", "Kills", "Share", "By"))
    passed = [judge(trial, result, results[trial.unmanaged()]) for trial, result in results.items()]
    print(LEGEND)
    by_variant = {variant: [results[trial] for trial in trials if trial.variant == variant]
                  for variant in VARIANTS}
    passed.append(judge_ranges(by_variant))
    print(f"\nTraces and logs are in {arguments.results}")
    print_total_rss(by_variant)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
