"""Time shardlens beside its peers, and write the tables in docs/performance.md."""

import argparse
import sys
from pathlib import Path

from benches import PAGE, chart, earlier, memcpy, photos, recipes, report, rounds
from benches.recipe import BenchmarkError


def comma_separated(text: str) -> list[str]:
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
    parser.add_argument("--photos", type=Path, required=True, help="a folder of JPEGs")
    parser.add_argument(
        "--recipes",
        type=comma_separated,
        default=recipes.names(),
        metavar="NAME,...",
        help=f"default: {','.join(recipes.names())}",
    )
    parser.add_argument(
        "--only",
        type=comma_separated,
        metavar="NAME,...",
        help="time these contenders alone, and leave the docs as they are",
    )
    parser.add_argument(
        "--base", metavar="COMMIT", help="time this commit beside the working tree"
    )
    parser.add_argument("--rounds", type=int, default=3, help="timed passes of each")
    arguments = parser.parse_args()
    check_usage(parser, arguments)
    return arguments


def check_usage(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    def check(kind: str, given: list[str], known: list[str]) -> None:
        for name in given:
            if name not in known:
                parser.error(f"no {kind} {name!r}: choose from {', '.join(known)}")

    check("recipe", arguments.recipes, recipes.names())
    chosen = [recipes.load(name) for name in arguments.recipes]
    contenders = [name for recipe in chosen for name in recipe.contenders()]
    check("contender", arguments.only or [], contenders)
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")


def run_recipe(name: str, pictures: list[Path], arguments: argparse.Namespace) -> None:
    recipe = recipes.load(name)
    wanted = arguments.only or list(recipe.contenders())
    contests = [contest.only(wanted) for contest in recipe.contests]
    contests = [contest for contest in contests if contest.contenders]
    if not contests:
        return

    folder = recipes.folder(name, pictures)
    inputs = recipe.lay_out(pictures, folder)
    package = earlier.package(arguments.base) if arguments.base else None
    tables, everyone = [], []
    for contest in contests:
        results = rounds.run(name, contest, folder, arguments.rounds, package)
        shows_share = any(each.bytes_read for each in contest.contenders)
        copy_rate = memcpy.rate() if shows_share else None
        tables.append(report.table(contest, results, copy_rate))
        everyone += results
        if contest.chart and not arguments.only:
            PAGE.with_name(contest.chart).write_text(chart.draw(contest, results))

    block = "\n\n".join([*tables, report.conditions(name, inputs, everyone)])
    print(f"\n{block}")
    if not arguments.only:
        report.replace_block(PAGE, name, block)


def main() -> None:
    arguments = parse_arguments()
    try:
        rounds.hold_to_processors()
        pictures = photos.find(arguments.photos)
        for name in arguments.recipes:
            run_recipe(name, pictures, arguments)
    except BenchmarkError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
