"""Write the Python of the steps and of pack's options, which are declared in Rust."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[2] / "python/shardlens"
NOTICE = "Do not edit: `make declarations` writes this file from"

STEPS = f'''"""The steps.

{NOTICE} python/src/steps.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._arguments import Filter, as_list, dtype_name, filter_name, spread
from ._forms import (
    Size, angles, floats_or_noise, maybe, means, named_steps, pixels, shears,
)
from ._sizes import Varying, sized
from ._step import Step, Steps, WithTimm
'''

OPTIONS = f'''"""The options of `pack`.

{NOTICE} tools/cli/src/pack_options.rs.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from ._arguments import (
    Names, Path, Words, as_path, as_paths, by_field, dtype_name, each_pair, listed_pairs, pairs,
    texts, words,
)
'''


def step_class(step: dict[str, Any]) -> str:
    base = "WithTimm" if step["name"] == "RandAugment" else "Step"
    doc = "\n".join(line[1:] for line in step["doc"]) + "\n" * (len(step["doc"]) > 1)
    lines, parameters, body = [f'"""{doc}"""'], ["self"], []
    for argument in step["arguments"]:
        name, default = argument["name"].lstrip("_"), argument["default"]
        if argument["is_keyword"] and "*" not in parameters:
            parameters.append("*")
        parameters.append(
            f"{name}: {argument['annotation']}" + f" = {default}" * bool(default)
        )
        if argument["plain"]:
            body.append(f"    self.{name} = {argument['plain'].replace('{}', name)}")
    if body:
        lines += [f"def __init__({', '.join(parameters)}) -> None:", *body]
    return f"class {step['name']}({base}):\n" + textwrap.indent(
        "\n".join(lines), "    "
    )


def options_class(group: dict[str, Any]) -> str:
    lines = [f"class {group['name']}(TypedDict, total=False):"]
    for option in group["options"]:
        lines += [f"    #{line}" for line in option["doc"]]
        lines.append(f"    {option['name']}: {option['annotation']}")
    return "\n".join(lines)


def declarations() -> Any:
    """From the extension alone, since the package may need what is yet to be written."""
    script = "import sys; sys.path.append(sys.argv[1]); import _native; print(_native.declarations())"
    return json.loads(subprocess.check_output([sys.executable, "-c", script, PACKAGE]))


def sources() -> dict[Path, str]:
    declared = declarations()
    # Those of timm are made by converting its own, and the private ones of sizes that vary.
    names = [
        it["name"]
        for it in declared["steps"]
        if not it["name"].startswith(("Timm", "_"))
    ]
    plain = [
        f"{option['name']!r}: lambda name, value: {option['plain'].format('value')},"
        for group in declared["options"]
        for option in group["options"]
        if option["plain"] != "{}"
    ]
    parts = {
        "transforms/_declared.py": [
            STEPS,
            f"__all__ = {names}",
            *map(step_class, declared["steps"]),
        ],
        "_declared.py": [
            OPTIONS,
            *map(options_class, declared["options"]),
            "# How the options that can be written in several ways reach the library.",
            "PLAIN: dict[str, Callable[[str, Any], Any]] = {" + "".join(plain) + "}",
        ],
    }
    return {
        PACKAGE / name: tidy("\n".join(it), PACKAGE / name)
        for name, it in parts.items()
    }


def tidy(source: str, path: Path) -> str:
    for command in (["check", "--fix-only"], ["format"]):
        ruff = [
            sys.executable,
            "-m",
            "ruff",
            *command,
            "-q",
            f"--stdin-filename={path}",
        ]
        source = subprocess.check_output(ruff, input=source, text=True)
    return source


if __name__ == "__main__":
    for path, source in sources().items():
        path.write_text(source)
