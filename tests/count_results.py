"""Prints the closing line of `./run test`, from the logs in the directory named."""
import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

CHECK_SUMMARY = r"Checks: (\d+), Failures: (\d+), Errors: (\d+)"


def meson_counts(log):
    """Passed, failed and skipped. A Check program counts as its cases, any other as one."""
    passed = failed = 0
    for line in log.read_text().splitlines():
        test = json.loads(line)
        summary = re.search(CHECK_SUMMARY, test.get("stdout", ""))
        cases, failures, errors = map(int, summary.groups()) if summary else (1, 0, 0)
        bad = max(failures + errors, test["result"] != "OK")
        passed += cases - bad
        failed += bad
    return passed, failed, 0


def pytest_counts(log):
    suite = ElementTree.parse(log).find("testsuite").attrib
    failed = int(suite["failures"]) + int(suite["errors"])
    skipped = int(suite["skipped"])
    return int(suite["tests"]) - failed - skipped, failed, skipped


def main(logs):
    counts = {"unit and simulation": meson_counts(logs / "testlog.json"),
              "program": pytest_counts(logs / "programs.xml"),
              "real-guest": pytest_counts(logs / "guests.xml")}
    passed, failed, skipped = map(sum, zip(*counts.values()))
    kinds = ", ".join(f"{count[0]} {kind}" for kind, count in counts.items())
    print(f"{passed} tests passed ({kinds}), {failed} failed, {skipped} skipped")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
