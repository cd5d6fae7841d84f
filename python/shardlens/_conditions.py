"""The conditions of `where`, as calls of the native dataset."""

import math
from collections.abc import Mapping
from typing import Any

from ._arguments import as_list

# Past every 64-bit integer.
_FAR = 2**64


def describe_conditions(
    conditions: Mapping[str, Any], columns: Mapping[str, str]
) -> list[tuple[str, str, tuple[Any, ...]]]:
    """For each condition: the method, the column, and the other arguments."""
    calls: list[tuple[str, str, tuple[Any, ...]]] = []
    for column, wanted in conditions.items():
        if not isinstance(wanted, range | slice) or wanted.step not in (None, 1):
            calls.append(("one_of", column, (as_list(wanted),)))
            continue
        low = -math.inf if wanted.start is None else wanted.start
        high = math.inf if wanted.stop is None else wanted.stop
        if columns.get(column) == "integer" and low < high:
            calls.append(("between", column, (_whole(low), _whole(high))))
        else:
            calls.append(("within", column, (low, high)))
    return calls


def _whole(bound: Any) -> int:
    bound = bound.item() if hasattr(bound, "item") else bound
    whole: int = math.ceil(min(max(bound, -_FAR), _FAR))
    return whole
