"""What the commands that measure one section of the page have in common."""

import argparse
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

from benches import PAGE, report, rounds
from benches.recipe import BenchmarkError


def parser(name: str, description: str | None, photos: bool) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(f"python -m benches.{name}", description=description)
    made.add_argument("--print", action="store_true", help="leave the docs alone")
    if photos:
        made.add_argument(
            "--photos", type=Path, required=True, help="a folder of JPEGs"
        )
    return made


def publish(
    name: str,
    arguments: argparse.Namespace,
    measure: Callable[[argparse.Namespace], list[list[dict[str, str]]]],
    conditions: Callable[[], str],
) -> None:
    """Prints the measured tables with their conditions, and puts them in the page."""
    try:
        rounds.hold_to_processors()
        tables = map(report.markdown, measure(arguments))
        method = textwrap.fill(conditions(), 100, break_on_hyphens=False)
        block = "\n\n".join([*tables, method])
        print(f"\n{block}")
        if not arguments.print:
            report.replace_block(PAGE, name, block)
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
