"""The quick checks on installing. `make install-check` does the installing itself."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def output(*command):
    return subprocess.check_output(command, cwd=ROOT, text=True, timeout=60)


def completions(shell):
    return output(sys.executable, "-m", "shardlens", "completions", shell)


def test_the_page_gives_the_commands_that_the_install_check_runs():
    page = (ROOT / "docs/installing.md").read_text()
    blocks = "".join(re.findall(r"^```\w*\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    documented = {line.split(" #")[0].rstrip() for line in blocks.splitlines()}
    names = runpy.run_path(ROOT / "tools/install-check/commands.py")
    commands = "\n".join(text for name, text in names.items() if name.isupper())
    assert documented == set(commands.splitlines())


def test_make_help_names_every_target_that_a_person_runs():
    public, _ = (ROOT / "Makefile").read_text().split("only prepare for those above")
    targets = set(re.findall(r"^([a-z-]+):", public, re.MULTILINE)) - {"help"}
    described = re.findall(r"^make (\S+)", output("make", "help"), re.MULTILINE)
    assert set(described) == targets


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ver", ["verify"]),
        ("pack --overw", ["--overwrite"]),
        ("completions z", ["zsh"]),
    ],
)
def test_bash_completes_commands_options_and_values(tmp_path, typed, offered):
    script = tmp_path / "shardlens.bash"
    script.write_text(completions("bash"))
    press_tab = """
        source "$1"
        COMP_WORDS=(shardlens $2)
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        [[ $(complete -p shardlens) =~ -F\\ ([^ ]+) ]]
        "${BASH_REMATCH[1]}" shardlens "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
        echo "${COMPREPLY[@]}"
    """
    assert output("bash", "-c", press_tab, "bash", script, typed).split() == offered


@pytest.mark.parametrize("shell", ["zsh", "fish", "elvish", "powershell"])
def test_other_shells_get_the_options_with_no_character_escaped(shell):
    script = completions(shell)
    assert "skip-bad" in script
    assert "\\u00" not in script
