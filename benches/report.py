"""Turns results into Markdown, and puts it in its place in a page."""

import platform
import re
import textwrap
from pathlib import Path

from benches.recipe import THREADS, BenchmarkError, Contest
from benches.rounds import Result

MEBIBYTE = 1 << 20


def processor_name() -> str:
    found = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def comparison(result: Result, product: Result) -> dict[str, str]:
    ratio = product.rate / result.rate
    target = result.contender.target
    return {
        "shardlens ÷ this": f"{ratio:.2f}×" if result is not product else "",
        "Target": f"{target}×: {verdict(ratio >= target)}" if target else "",
    }


def memory(result: Result) -> str:
    peak = f"{result.peak_memory / MEBIBYTE:,.0f} MiB"
    if limit := result.contender.memory_limit:
        met = verdict(result.peak_memory < limit)
        return f"{peak} (under {limit / MEBIBYTE:,.0f}: {met})"
    return peak


def row(contest: Contest, result: Result, product: Result | None) -> dict[str, str]:
    rates = [timing.rate for timing in result.timings]
    cells = {
        contest.title: result.contender.title,
        f"{contest.unit}/s": f"{result.rate:,.0f}",
        "Range": f"{min(rates):,.0f} to {max(rates):,.0f}",
    }
    if result.warm_up:
        cells["First pass"] = f"{result.warm_up.rate:,.0f}"
    if contest.writes:
        cells["Peak memory"] = memory(result)
    cells["Stored"] = f"{result.stored_bytes / MEBIBYTE:,.0f} MiB"
    if product:
        cells |= comparison(result, product)
    return cells


def table(contest: Contest, results: list[Result]) -> str:
    product = next((each for each in results if not each.contender.is_peer), None)
    rows = [row(contest, result, product) for result in results]
    lines = [list(rows[0]), ["---"] * len(rows[0])]
    lines += [list(cells.values()) for cells in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def conditions(recipe: str, inputs: str, results: list[Result]) -> str:
    versions = {
        f"{package} {version}"
        for result in results
        for package, version in result.versions.items()
    }
    text = (
        f"Measured by `make bench RECIPES={recipe}` on {inputs}, with a warm cache. "
        f"Each contender has {THREADS} threads or workers, held to the same {THREADS} "
        f"logical processors of: {processor_name()}. Rates are medians of "
        f"{len(results[0].timings)} interleaved passes. A loader's first pass is its "
        "warm-up and is left out of them: it pays for compiling, starting workers and "
        "first-read checksums. Peak memory is that of the largest single process. "
        f"Versions: Python {platform.python_version()}, "
        f"{', '.join(sorted(versions, key=str.lower))}."
    )
    return textwrap.fill(text, 100, break_on_hyphens=False)


def replace_block(page: Path, name: str, block: str) -> None:
    """Put `block` between the page's two `name` markers, adding them if absent."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    if opening not in text and closing not in text:
        text = f"{text.rstrip()}\n\n{opening}{closing}\n".lstrip()

    before, _, rest = text.partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise BenchmarkError(f"{page} needs {opening} followed by {closing}")
    page.write_text(f"{before}{opening}\n{block}\n\n{closing}{after}", encoding="utf-8")
