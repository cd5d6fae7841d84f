"""A contest's rates as a bar chart in SVG."""

from html import escape

from benches.recipe import THREADS, Contest
from benches.rounds import Result

WIDTH, LABELS, BARS = 800, 310, 410
TOP, PITCH, THICKNESS = 44, 28, 18
FONT = 'font-family="sans-serif" font-size="14"'


def bar(place: int, result: Result, most: float) -> str:
    def x(rate: float) -> float:
        return round(LABELS + BARS * rate / most, 1)

    rates = [timing.rate for timing in result.timings]
    middle = TOP + place * PITCH + THICKNESS // 2
    colour = "#9aa5b1" if result.contender.is_peer else "#1f6feb"
    title = escape(result.contender.title.replace("`", ""))
    return (
        f'<text x="{LABELS - 10}" y="{middle + 5}" text-anchor="end">{title}</text>'
        f'<path d="M{LABELS} {middle}H{x(result.rate)}" stroke="{colour}" '
        f'stroke-width="{THICKNESS}"/>'
        f'<path d="M{x(min(rates))} {middle}H{x(max(rates))}" stroke="black"/>'
        f'<text x="{x(max(rates)) + 8:.1f}" y="{middle + 5}">{result.rate:,.0f}</text>'
    )


def draw(contest: Contest, results: list[Result]) -> str:
    most = max(timing.rate for result in results for timing in result.timings)
    ranked = sorted(results, key=lambda result: -result.rate)
    height = TOP + len(results) * PITCH + 6
    heading = f"{contest.unit} a second on {THREADS} cores: the median and the range"
    frame = f'viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {FONT}>',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABELS}" y="26" font-weight="bold">{heading}</text>',
        *(bar(place, result, most) for place, result in enumerate(ranked)),
        "</svg>",
    ]
    return "\n".join(lines) + "\n"
