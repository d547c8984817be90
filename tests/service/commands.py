"""The `gazeline` command, as a user runs it."""

import csv
import subprocess

from servers import GAZELINE


def run(folder, line):
    command = [*GAZELINE, *line.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
