"""A few of the kills of `make crash`."""

import subprocess
import sys
from pathlib import Path

TOOL = Path(__file__).parents[2] / "tools/crash/kill.py"


def test_a_killed_writer_leaves_a_whole_dataset_and_can_be_run_again():
    command = [sys.executable, TOOL, "--kills", "27", "--no-full-disk"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("3 killed midway") == 9
