"""The manual's pages: their fenced blocks, links and headings."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]
)
FENCED = re.compile(
    r"^( *)(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\2$", re.MULTILINE | re.DOTALL
)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    options: dict[str, str]
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def uses(self, module):
        return self.language == "python" and module in re.findall(r"\w+", self.code)

    def compiled(self):
        """Padded, so that a traceback shows the page's own lines."""
        return compile("\n" * self.line + self.code, self.page, "exec")


def blocks(*pages):
    """Words after the language, as in `csv file=a.csv`, are the options.

    Parentheses around one hide it from rustdoc.
    """
    for page in pages:
        text = page.read_text()
        for found in FENCED.finditer(text):
            indent, _, heading, code = found.groups()
            language, *options = heading.split() or [""]
            yield Block(
                page,
                text.count("\n", 0, found.start()) + 1,
                language,
                dict(option.strip("()").split("=") for option in options),
                re.sub(f"(?m)^{indent}", "", code),
            )


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}
