"""The options of `pack`, checked and put as the library takes them."""

from collections.abc import Mapping
from typing import Any

from ._declared import PLAIN
from ._hints import check_keywords

_KEYWORDS = {
    "num_workers": "it is called num_threads",
    "field": "it is called fields",
    "threads": "it is called num_threads",
    "transform": "steps run in the Loader; max_side shrinks what is stored",
}


def check_options(options: Mapping[str, Any], group: type, *others: str) -> None:
    """`others` are the function's own keywords, which a misspelt one may also mean."""
    check_keywords(options, [*others, *group.__annotations__], _KEYWORDS)


def describe_options(options: Mapping[str, Any], group: type) -> dict[str, Any]:
    """Those of one group that have a value."""
    return {
        name: PLAIN[name](name, value) if name in PLAIN else value
        for name, value in options.items()
        if name in group.__annotations__ and value is not None
    }
