"""Lets MkDocs build pages that are written to be read in the repository.

The README, the format, the examples and the licences lie outside docs/, and become pages. A link to
any other file there becomes plain text.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
LANGUAGES = {".py": "python", ".rs": "rust", ".toml": "toml"}
LISTINGS = [
    *ROOT.glob("examples/**/*.py"),
    *ROOT.glob("examples/*.rs"),
    *ROOT.glob("LICENSE-*"),
    ROOT / "NOTICES.txt",
    ROOT / "tools/promises/differences.toml",
]
# The page that each file outside docs/ becomes.
PAGES = {
    ROOT / "README.md": "index.md",
    ROOT / "format-spec.md": "format-spec.md",
    ROOT / "examples/README.md": "examples/index.md",
    **{path: f"{path.relative_to(ROOT)}.md" for path in LISTINGS},
}
SOURCES = {page: path for path, page in PAGES.items()}


def listing(path: Path) -> str:
    unsearched = (
        "" if path.suffix in LANGUAGES else "---\nsearch:\n  exclude: true\n---\n"
    )
    language = LANGUAGES.get(path.suffix, "text")
    return f"{unsearched}# {path.name}\n\n`````{language}\n{path.read_text()}`````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path, page in PAGES.items():
        text = path.read_text() if path.suffix == ".md" else listing(path)
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    own = page.file.src_uri
    source = SOURCES.get(own, DOCS / own)
    if source.suffix != ".md":
        return markdown

    def relink(link: re.Match[str]) -> str:
        target = (source.parent / link["path"]).resolve()
        if target not in PAGES and not target.is_relative_to(DOCS):
            return link["text"]
        place = DOCS / PAGES.get(target, target)
        path = os.path.relpath(place, (DOCS / own).parent)
        return f"[{link['text']}]({path}{link['anchor']})"

    link = r"\[(?P<text>[^\[\]]*)\]\((?!\w+:)(?P<path>[^)#\s]+)(?P<anchor>[^)\s]*)\)"
    # The words after a block's language are for the tests, and name a file.
    markdown = re.sub(
        r"(?m)^```(\w+) \(?\w+=([^)\s]+)\)?$", r'```\1 title="\2"', markdown
    )
    # Unlike GitHub, Python-Markdown keeps the backslash of a bar in a table's code.
    markdown = re.sub(
        r"(?m)^\|.*", lambda row: row[0].replace(r"`\|`", "`|`"), markdown
    )
    return re.sub(link, relink, markdown)
