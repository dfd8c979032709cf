"""Removes each safety rule in turn from a copy of the source, and checks that a test fails."""
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COPY = ROOT / "build/mutants"
UNIT = None  # tests/unit/test_safety.c; any other judge is a pytest expression

# rule, file under daemon/, its code, what replaces that, judge
MUTANTS = [
    ("1 floor", "control/gate.c", "proposal_bytes, in->floor_bytes,", "proposal_bytes, 0,", UNIT),
    ("1 ceiling", "control/gate.c", "min_bytes(round_up_to_mib(wanted_bytes), in->ceiling_bytes)",
     "round_up_to_mib(in->proposal_bytes)", UNIT),
    ("1 need + min_headroom", "control/gate.c", "max_bytes(next_bytes, in->least_safe_bytes)",
     "next_bytes", UNIT),
    ("1 hands off", "control/standing.c",
     "guest->policy.floor_bytes >= guest->policy.ceiling_bytes", "false", UNIT),
    ("2 fresh", "control/sizing.c", "!has_sample_to_shrink_on(guest)", "false", UNIT),
    ("2 consistent", "control/reading.c", "read_need(reading, sample, earlier_bytes)",
     "read_need(reading, sample, sample->actual_after_bytes)", UNIT),
    ("2 plausible", "control/reading.c", "!is_plausible(sample, facts)", "false", UNIT),
    ("3 silence", "control/observe.c", "relieve(guest, DISTRESS_SILENT)", "(void)0", UNIT),
    ("3 signs of distress", "control/observe.c", "cause != DISTRESS_NONE", "false", UNIT),
    ("3 self-deflation", "control/observe.c", "deflated_itself(guest))", "false)", UNIT),
    ("3 stalled inflation", "control/observe.c",
     "withdraw_target(guest, DISTRESS_STALLED_INFLATION)", "(void)0", UNIT),
    ("3 back-off", "control/distress.c", "now_s >= relief->backoff.ends_s",
     "!relief_under_way(relief, now_s)", UNIT),
    ("4 failed fit", "control/standing.c", "!guest->estimate.fit_failed", "true", UNIT),
    ("5 reset", "control/guest.c", "event == EVENT_RESET", "false", UNIT),
    ("5 falling counters", "control/reading.c", "counters_fell(&reading->last, sample)", "false",
     UNIT),
    ("5 stale actual", "control/boot.c", "(4 * KIB)", "0", UNIT),
    ("5 warm-up", "control/standing.c", "+ guest->policy.warmup_s", "", UNIT),
    ("5 hotplug, migration", "control/guest.c",
     "event == EVENT_HOTPLUG || event == EVENT_MIGRATED", "false", UNIT),
    ("6 obstacles", "control/standing.c", "if (guest->facts.obstacle != OBSTACLE_NONE)",
     "if (false)", UNIT),
    ("7 no fighting", "control/observe.c", "guest->now_s + YIELD_S", "0", UNIT),
    ("8 stop", "service/daemon.c",
     "controller_give_back(daemon->controller, &daemon->host_reading, departure, now_s)", "(void)0",
     "then_memory_back"),
    ("8 crash", "service/daemon.c", "state_owes_memory(daemon->state)", "false",
     "configuration_is_broken"),
    ("9 timeouts", "hypervisor/backend.h", "EXCHANGE_TIMEOUT_S 2.0", "EXCHANGE_TIMEOUT_S 2e6",
     "frozen_qemu_finds"),
    ("9 watchdog", "service/daemon.c", "    daemon->phase = phase;\n",
     '    daemon->phase = phase;\n    sd_notify(0, "WATCHDOG=1");\n',
     "only_ticks"),
    ("10 failed reload", "service/daemon.c", "config_daemon(config), &error);",
     "config_daemon(config), &error) * 0;", "port_is_taken"),
    ("11 dry run", "service/managed_vm.c", "    if (vm->daemon->is_dry_run) {",
     "    if (false) {", "dry_run_logs"),
]


def passes(judge):
    """A mutant that does not compile raises, as it would prove nothing."""
    targets = ["tests/test_safety"] if judge is UNIT else ["daemon/aerostatd", "daemon/aerostat"]
    subprocess.run(["ninja", "-C", COPY / "build", *targets], check=True,
                   stdout=subprocess.DEVNULL)
    command = [COPY / "build/tests/test_safety"] if judge is UNIT else [
        sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-k", judge,
        *(ROOT / "tests/programs" / name for name in ("test_service.py", "test_faults.py"))]
    environment = os.environ | {"AEROSTAT_BUILD": str(COPY / "build")}
    return subprocess.run(command, env=environment, capture_output=True).returncode == 0


def survives(path, code, replacement, judge):
    original = path.read_text()
    if original.count(code) != 1:
        sys.exit(f"{path}: expected {code!r} exactly once")
    path.write_text(original.replace(code, replacement))
    try:
        return passes(judge)
    finally:
        path.write_text(original)


def main():
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(ROOT, COPY, ignore=shutil.ignore_patterns("build", ".git"))
    subprocess.run(["meson", "setup", "-Doptimization=0", "-Ddebug=false", COPY / "build", COPY],
                   check=True, stdout=subprocess.DEVNULL)
    if not passes(UNIT) or not passes(" or ".join(filter(None, (each[4] for each in MUTANTS)))):
        sys.exit("The tests fail on the source as it is.")

    survivors = 0
    for rule, name, *change in MUTANTS:
        survived = survives(COPY / "daemon" / name, *change)
        survivors += survived
        print(f"rule {rule}: {'NO TEST FAILS' if survived else 'a test fails'}", flush=True)
    print(f"{len(MUTANTS) - survivors} of {len(MUTANTS)} removals were noticed")
    return survivors > 0


if __name__ == "__main__":
    sys.exit(main())
