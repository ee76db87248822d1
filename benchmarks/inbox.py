"""How soon the inbox shows its first issue, for a long run against the example run: python -m benchmarks.inbox"""

import json
import os
import shutil
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, sync_playwright

EXAMPLE = Path(__file__).parent.parent / "examples" / "run.jsonl"
ISSUES = 1500


def seconds_to_open(browser: Browser, run: Path, home: str) -> tuple[float, float]:
    """Until the command prints its address, and the median of five loads of the page."""
    command, started = [sys.executable, "-m", "caretaker", "review", str(run), "--no-browser"], time.monotonic()
    with subprocess.Popen(
        command, env=os.environ | {"CARETAKER_HOME": home}, stdout=subprocess.PIPE, text=True
    ) as review:
        assert review.stdout
        address, start, loads = review.stdout.readline().strip(), time.monotonic() - started, []
        for _ in range(5):
            page, started = browser.new_page(), time.monotonic()
            page.goto(address)
            page.wait_for_selector("#decide")
            loads.append(time.monotonic() - started)
            page.close()
        review.terminate()
    return start, median(loads)


def main() -> None:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        with (long := Path(folder, "run.jsonl")).open("w") as file:
            for number, line in zip(range(1, ISSUES + 1), cycle(map(json.loads, EXAMPLE.read_bytes().splitlines()))):
                line["issue"]["ref"]["number"] = number
                print(json.dumps(line), file=file)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        few, many = (seconds_to_open(browser, run, folder) for run in (EXAMPLE, long))
    for name, short, whole in zip(("The command starts", "The page opens"), few, many, strict=True):
        print(f"{name} in {whole:.2f} s with {ISSUES:,} issues, {whole / short:.1f} times as long as with the example")


if __name__ == "__main__":
    main()
