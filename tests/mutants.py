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
    ("1 floor", "control/gate.c", "size_bytes, now->policy->floor_bytes,", "size_bytes, 0,", UNIT),
    ("1 ceiling", "control/gate.c", "min_bytes(round_up_to_mib(wanted_bytes), ceiling_bytes)",
     "round_up_to_mib(proposal->size_bytes)", UNIT),
    ("1 need + min_headroom", "control/gate.c", "need_bytes + policy->min_headroom_bytes", "0",
     UNIT),
    ("1 margin", "control/gate.c", "with_margin(now, need_bytes)", "0", UNIT),
    ("1 hands off", "control/situation.c",
     "guest->policy.floor_bytes >= guest->policy.ceiling_bytes", "false", UNIT),
    ("2 fresh", "control/gate.c", "has_sample_to_shrink_on(now, proposal->kind)", "true", UNIT),
    ("2 consistent", "control/meter.c", "read_need(reading, sample, earlier_bytes,",
     "read_need(reading, sample, sample->actual_after_bytes,", UNIT),
    ("2 plausible", "control/meter.c", "!is_plausible(sample, facts)", "false", UNIT),
    ("3 silence", "control/guest.c", "signal_distress(guest, DISTRESS_SILENT)", "(void)0", UNIT),
    ("3 signs of distress", "control/advisers/distress.c", "cause != DISTRESS_NONE", "false", UNIT),
    ("3 self-deflation", "control/guest.c", "has_deflated_itself(guest, target_bytes)", "false",
     UNIT),
    ("3 stalled inflation", "control/guest.c",
     "withdraw_target(guest, DISTRESS_STALLED_INFLATION)", "(void)0", UNIT),
    ("3 back-off", "control/advisers/distress.c", "now->now_s >= relief->record.ends_s",
     "now->now_s >= relief->record.signalled_s + DISTRESS_EPISODE_S", UNIT),
    ("4 failed fit", "control/advisers/demand.c", "adviser->estimate.fit_failed", "false", UNIT),
    ("5 reset", "control/guest.c", "event == EVENT_RESET", "false", UNIT),
    ("5 falling counters", "control/meter.c", "counters_fell(&meter->figures, sample)", "false",
     UNIT),
    ("5 stale actual", "control/balloon.c", "maximum_bytes - 4 * KIB", "maximum_bytes", UNIT),
    ("5 warm-up", "control/guest.c", "guest->now_s + guest->policy.warmup_s);\n    } else",
     "guest->now_s);\n    } else", UNIT),
    ("5 hotplug, migration", "control/guest.c",
     "event == EVENT_HOTPLUG || event == EVENT_MIGRATED", "false", UNIT),
    ("6 obstacles", "control/situation.c", "return guest->facts.obstacle != OBSTACLE_NONE",
     "return false", UNIT),
    ("7 no fighting", "control/guest.c", "handle(guest, LIFE_RIVAL_MOVED)", "(void)0", UNIT),
    ("8 stop", "service/daemon.c",
     "controller_give_back(daemon->controller, &daemon->host_reading, departure, now_s)", "(void)0",
     "then_memory_back"),
    ("8 crash", "service/daemon.c", "state_owes_memory(daemon->state)", "false",
     "configuration_is_broken"),
    ("9 timeouts", "hypervisor/backend.h", "EXCHANGE_TIMEOUT_S 2.0", "EXCHANGE_TIMEOUT_S 2e6",
     "frozen_qemu_is_named"),
    ("9 watchdog", "service/daemon.c", "    start_waiting(daemon, phase, GIVE_BACK_PATIENCE_S);",
     '    sd_notify(0, "WATCHDOG=1");\n    start_waiting(daemon, phase, GIVE_BACK_PATIENCE_S);',
     "only_ticks"),
    ("10 failed reload", "service/daemon.c", "config_daemon(config), &error);",
     "config_daemon(config), &error) * 0;", "port_is_taken"),
    ("11 dry run", "service/managed_vm.c",
     "if (vm->daemon->is_dry_run) {\n        dry_run_take_order",
     "if (false) {\n        dry_run_take_order", "dry_run_logs"),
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
