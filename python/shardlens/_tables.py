"""Label tables, from a file or from memory, with their options."""

import datetime
import decimal
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._arguments import Path, as_absolute, texts
from ._declared import TableOptions
from ._pack_options import describe_options
from .errors import UsageError

# Or a DataFrame of pandas or Polars, or an Arrow table.
Table = Path | Mapping[str, Iterable[Any]] | Any
Classes = Iterable[object] | Mapping[str, Iterable[object]]


def describe_table(
    table: Table | None,
    on: str | None,
    options: Mapping[str, Any],
    classes: Classes | None = None,
) -> tuple[str, dict[str, Any]]:
    """Without a table, the options are those of a list that is itself the source."""
    described = describe_options(options, TableOptions)
    if not isinstance(classes, Mapping):
        classes = {} if classes is None else {"label": classes}
    classes = {column: texts(names) for column, names in classes.items()}
    if table is None or isinstance(table, str | bytes | os.PathLike):
        described["path"] = as_absolute(table) if table else ""
    else:
        columns = _columns(table)
        described["values"] = [
            (str(name), _values(name, it)) for name, it in columns.items()
        ]
    by_position = isinstance(table, Mapping) and on is None
    described.update(on=on, by_position=by_position, classes=list(classes.items()))
    return "table", described


def _columns(table: Any) -> Mapping[Any, Any]:
    if isinstance(table, Mapping):
        return table
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(table, pandas.DataFrame):
        if not table.columns.is_unique:
            raise UsageError("two columns of the DataFrame have one name; rename one")
        # An index that only counts the rows is passed over, as in a file.
        names = [name or "" for name in table.index.names]
        index = {
            name: table.index.get_level_values(level)
            for level, name in enumerate(names)
            if name not in table.columns
            and (name or not isinstance(table.index, pandas.RangeIndex))
        }
        return {
            name: [
                None if is_missing else value
                for value, is_missing in zip(it.tolist(), it.isna(), strict=True)
            ]
            for name, it in {**index, **dict(table.items())}.items()
        }
    if hasattr(table, "to_pydict"):
        return dict(table.to_pydict())
    if hasattr(table, "get_columns"):
        return {column.name: column.to_list() for column in table.get_columns()}
    raise UsageError(
        f"a table cannot be a {type(table).__name__}; give a path, a DataFrame, or a dict of sequences"
    )


def _values(name: object, column: Any) -> list[Any]:
    if isinstance(column, str | bytes | Mapping | set) or not isinstance(
        column, Iterable
    ):
        raise UsageError(
            f"column {name!r} cannot be a {type(column).__name__}; give a sequence with a value for each row"
        )
    return [
        _value(name, it)
        for it in (column.tolist() if hasattr(column, "tolist") else column)
    ]


def _value(name: object, value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or isinstance(value, str | float):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) <= np.iinfo(np.int64).max else str(value)
    if isinstance(value, list | tuple | set | frozenset):
        members = [str(member) for member in value]
        if len(set(members)) == len(members) and all(
            isinstance(it, str | int | np.integer) for it in value
        ):
            return members
    if isinstance(value, datetime.date | datetime.time | os.PathLike | decimal.Decimal):
        return str(value)
    if type(value).__name__ == "NAType":  # pandas' missing value
        return None
    raise UsageError(
        f"column {name!r} holds {value!r:.80}; give a name, a number, a list of distinct names, or None"
    )
