"""Turns results into Markdown, and puts it in its place in a page."""

import platform
import re
import textwrap
from pathlib import Path

from benches.earlier import RELEASE
from benches.recipe import THREADS, BenchmarkError, Contest
from benches.rounds import Result

MEBIBYTE = 1 << 20


def processor_name() -> str:
    found = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def comparison(contest: Contest, result: Result, base: Result) -> dict[str, str]:
    if contest.reference:
        heading, ratio = "This ÷ reference", result.rate / base.rate
    else:
        heading, ratio = "shardlens ÷ this", base.rate / result.rate
    target = result.contender.target
    itself = "reference" if contest.reference else ""
    return {
        heading: f"{ratio:.2f}×" if result is not base else itself,
        "Target": f"{target}×: {verdict(ratio >= target)}" if target else "",
    }


def beside_twin(result: Result, commit: str) -> dict[str, str]:
    cell = ""
    if twin := result.twin:
        ratio, target = result.rate / twin.rate, result.contender.over_release
        cell = f"{ratio:.2f}× its {twin.rate:,.0f}"
        if target and commit.startswith(RELEASE):
            cell += f" ({target}×: {verdict(ratio >= target)})"
    return {f"Beside {commit}": cell}


def share_of_memcpy(result: Result, copy_rate: float) -> dict[str, str]:
    read = result.rate * (result.contender.bytes_read or 0)
    cell = f"{read / 1e9:.1f} GB/s, {read / copy_rate:.0%}" if read else ""
    return {f"Read, and share of memcpy's {copy_rate / 1e9:.1f} GB/s": cell}


def memory(result: Result) -> str:
    peak = f"{result.peak_memory / MEBIBYTE:,.0f} MiB"
    if limit := result.contender.memory_limit:
        met = verdict(result.peak_memory < limit)
        return f"{peak} (under {limit / MEBIBYTE:,.0f}: {met})"
    return peak


def row(contest: Contest, result: Result, base: Result | None) -> dict[str, str]:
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
    if base:
        cells |= comparison(contest, result, base)
    return cells


def base_of(contest: Contest, results: list[Result]) -> Result | None:
    """The result that the others are compared with, unless it was left out."""
    if contest.reference:
        found = [each for each in results if each.contender.name == contest.reference]
    else:
        found = [each for each in results if not each.contender.is_peer]
    return found[0] if found else None


def table(contest: Contest, results: list[Result], copy_rate: float | None) -> str:
    rows = [row(contest, result, base_of(contest, results)) for result in results]
    for commit in {each.twin.commit for each in results if each.twin}:
        for cells, result in zip(rows, results, strict=True):
            cells |= beside_twin(result, commit or "")
    if copy_rate:
        for cells, result in zip(rows, results, strict=True):
            cells |= share_of_memcpy(result, copy_rate)
    return markdown(rows)


def markdown(rows: list[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0])]
    lines += [list(cells.values()) for cells in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def conditions(recipe: str, inputs: str, results: list[Result]) -> str:
    versions = {
        f"{package} {version}"
        for result in results
        for package, version in result.versions.items()
    }
    base = "".join({f" BASE={each.twin.commit}" for each in results if each.twin})
    text = (
        f"Measured by `make bench RECIPES={recipe}{base}` on {inputs}, with a warm cache. "
        f"Medians of {len(results[0].timings)} passes on {THREADS} logical processors "
        f"of: {processor_name()}. "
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
