"""More memory promised than there is."""
import time

from guest.periodic import SizeLog
from programs.waiting import wait_for

BUDGET_MIB = 2560


def test_three_guests_take_turns_within_a_budget(lab):
    guests = lab.boot_all(["one", "two", "three"], 1536)
    started = time.monotonic()
    lab.manage(floor="384M", budget=f"{BUDGET_MIB}M")
    wait_for(lambda: sum(guest.size_mib() for guest in guests) <= BUDGET_MIB,
             "the guests to fit the budget", 150, every_s=0.25)
    print(f"within budget after {time.monotonic() - started:.0f} s (limit 150 s)")

    with SizeLog(*guests, period_s=0.1) as log:
        finished = [guest.allocate(1000, mib_per_s=60, hold_s=5).succeeds() for guest in guests * 2]
    over = sum(size > BUDGET_MIB for size in log.sizes_mib) / len(log.sizes_mib)
    print(f"{finished.count(False)} of 6 jobs killed; over budget {over:.2%} of the time; "
          f"largest sum {max(log.sizes_mib):.0f} MiB")
    assert all(finished)
    assert over <= 0.01
