"""The manual is true: its snippets run, its links lead somewhere, and it names everything.

A page's blocks run in order, in a copy of `manual_inputs`. One that nothing runs fails.

| Block | Is |
|---|---|
| `python` | Run, in one namespace a page |
| `python` that names Ray | Run by test_ray.py, whose cluster stays on this machine |
| `python` that names FFCV | Run below by `make test-ffcv`, in the peers' environment |
| `sh` | Run by bash, with the commands of `shell` and no others |
| `sh` in installing.md | Run by `make install-check`, as test_installing.py ensures |
| `rust` | A doctest, if src/lib.rs includes the page |
| Any, with `file=NAME` | An input of the page |
| Any, with `starts=NAME` | Compared with the start of a file that the page has written |
| Any, with `quotes=PATH` | Looked for, line by line, in that file of the repository |
"""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import launching
import pytest
import shardlens as sl
from manual import PAGES, ROOT, anchors, blocks, links
from manual_inputs import write_inputs
from pictures import open_rgb
from shardlens import _native

each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: str(page.relative_to(ROOT))
)
INSTALLING = ROOT / "docs/installing.md"
IMPORT_PATH = str(Path(sl.__file__).parents[1])


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("inputs"))


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Runs a script that finds only these commands, so that none can install anything."""
    python = shlex.quote(sys.executable)
    launcher = shlex.quote(launching.__file__)
    confined = shlex.join(f"{name}={it}" for name, it in launching.ENVIRONMENT.items())
    commands = {
        "shardlens": f'exec {python} -m shardlens "$@"',
        "python": f'exec {python} "$@"',
        # The targets run this suite or take minutes, so they need only exist.
        "make": f'PATH={shlex.quote(os.environ["PATH"])} make -n -C "$ROOT" "$@"',
        # The package under test came from this checkout; tools/install-check does it afresh.
        "pip": '[ "$*" = "install . torch" ] || [ "$*" = "install . torch pillow" ]',
        "torchrun": f'exec /usr/bin/env {confined} {python} {launcher} "$@"',
    }
    folder = tmp_path_factory.mktemp("bin")
    for name, script in commands.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    variables = {"PATH": str(folder), "PYTHONPATH": IMPORT_PATH, "ROOT": str(ROOT)}
    bash = [shutil.which("bash"), "-euo", "pipefail", "-c"]
    return lambda script: subprocess.run(
        [*bash, script], env=os.environ | variables, check=True
    )


def run_page(page, shell):
    for block in blocks(page):
        if "file" in block.options:
            Path(block.options["file"]).write_text(block.code)
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        print(block)
        run_block(block, namespace, shell)


def run_block(block, namespace, shell):
    match block.language, block.options:
        case _, {"file": name}:
            readers = [it for it in blocks(block.page) if name in it.code]
            assert readers, f"nothing reads {name}"
        case _, {"starts": name}:
            assert Path(name).read_text().startswith(block.code)
        case _, {"quotes": name}:
            quoted = (ROOT / name).read_text()
            assert [it for it in block.code.splitlines() if it not in quoted] == []
        case "python", _ if block.uses("ray") or block.uses("ffcv"):
            block.compiled()
        case "python", _:
            exec(block.compiled(), namespace)  # noqa: S102
        case "sh", _ if block.page == INSTALLING:
            pass
        case "sh", _:
            shell(block.code)
        case "rust", {} if is_a_doctest(block):
            pass
        case _:
            raise AssertionError(f"nothing runs this {block.language!r} block")


def is_a_doctest(block):
    included = f'include_str!("{os.path.relpath(block.page, ROOT / "src")}")'
    return included in (ROOT / "src/lib.rs").read_text()


@pytest.fixture
def scratch(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@each_page
def test_snippets_run(page, scratch, shell, request):
    if any("s3://" in block.code for block in blocks(page)):
        request.getfixturevalue("s3")
    if not re.search(r"pack\W+photos\W+photos\.shards", page.read_text()):
        sl.pack("photos", "photos.shards")
    run_page(page, shell)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "assert False"),
        ("sh", "shardlens info absent.shards\nshardlens --version"),
        ("sh", "make absent-target"),
        ("sh", "pip install another-package"),
        ("sh", "sbatch job"),
        ("rust", "fn main() {}"),
        ("csv file=unread.csv", "a,b"),
        ("text quotes=build.rs", "not in that file"),
        ("", "anything"),
    ],
)
def test_a_block_that_is_wrong_or_that_nothing_runs_fails(
    language, code, shell, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (page := tmp_path / "page.md").write_text(f"```{language}\n{code}\n```\n")
    with pytest.raises((AssertionError, subprocess.CalledProcessError)):
        run_page(page, shell)


@pytest.mark.parametrize("mode", ["jpg", "raw"])
def test_ffcv_snippets_run_and_rescue_a_beton_file(mode, scratch):
    if not (python := os.environ.get("SHARDLENS_PEERS_PYTHON")):
        pytest.skip("SHARDLENS_PEERS_PYTHON is not set; run make test-ffcv")
    script = "".join(it.code for it in blocks(*PAGES) if it.uses("ffcv"))
    subprocess.run(
        [python, "-c", script.replace('write_mode="jpg"', f"write_mode={mode!r}")],
        env=os.environ | {"PYTHONPATH": IMPORT_PATH},
        check=True,
    )
    sl.pack("photos", "photos.shards")
    original, rescued = sl.Dataset("photos.shards"), sl.Dataset("beton.shards")
    assert rescued.column("label").tolist() == original.column("label").tolist()
    for index, key in enumerate(original.keys()):
        if mode == "raw":
            assert (rescued[index]["image"] == open_rgb(Path("photos", key))).all()
        else:
            assert rescued.raw(index) in Path("photos.beton").read_bytes()


@each_page
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_or_the_references_index_links_to_every_page():
    linked = {
        (index.parent / link.partition("#")[0]).resolve()
        for index in (ROOT / "README.md", ROOT / "docs/reference/README.md")
        for link in links(index)
    }
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


def code_words():
    """The words of the manual that are set as code."""
    text = "".join(page.read_text() for page in PAGES)
    code = re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL)
    return set(re.findall(r"--[a-z-]+|\w+", " ".join(code)))


@pytest.fixture
def command_words(capfd):
    def help_of(*command):
        assert _native.command(["shardlens", *command, "--help"]) == 0
        return capfd.readouterr().out

    commands = set(re.findall(r"(?m)^  ([a-z]+)  ", help_of())) - {"help"}
    helps = "".join([help_of(), *map(help_of, commands)])
    return commands | set(re.findall(r"(?m)^ +(?:-\w, )?(--[a-z-]+)", helps))


def test_every_command_and_option_is_in_the_manual(command_words):
    assert {"pack", "--skip-bad"} <= command_words
    assert command_words - code_words() == set()


def test_every_option_in_the_manual_exists(command_words):
    # Pages on installing and timing name the options of other programs.
    pages = set(ROOT.glob("docs/**/*.md")) - {INSTALLING, ROOT / "docs/performance.md"}
    text = "".join(page.read_text() for page in pages)
    mentioned = set(re.findall(r"(?<=`)--[a-z][a-z-]+(?![\w=-])", text))
    assert mentioned - command_words == set()


def test_every_public_python_name_is_in_the_manual():
    classes = sl.Dataset, sl.Loader, sl.Writer, sl.Preview
    members = {name for it in (sl.transforms, *classes) for name in vars(it)}
    takers = *classes[:3], sl.Shuffle, sl.Balanced, sl.Tuples, sl.Pad, sl.pack
    arguments = {name for it in takers for name in inspect.signature(it).parameters}
    (options,) = get_args(sl.pack.__annotations__["options"])
    names = {*sl.__all__, *members, *arguments, *options.__annotations__}
    # These hold other options.
    names -= {"options", "storage"}
    # An option of `pack` is described once, as the command spells it.
    words = {word.removeprefix("--").replace("-", "_") for word in code_words()}
    assert {it for it in names if not it.startswith("_")} - words == set()
