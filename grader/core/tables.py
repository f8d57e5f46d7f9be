"""Takes pandas' values apart for the wire, and makes either pandas' values or simple records of the parts."""

import datetime as dt
from dataclasses import dataclass
from typing import Any

import numpy as np

Zone = str | dt.timedelta | None  # A time zone's name, or its distance from UTC.
Cells = np.ndarray | list[Any]


@dataclass(eq=False)
class Series:
    index: list[Any]
    cells: Cells


@dataclass(eq=False)
class Table:
    index: list[Any]
    names: list[Any]
    columns: list[Cells]


@dataclass(frozen=True)
class Span:
    """An Interval or a Period."""

    kind: str
    parts: tuple[Any, ...]

    def __repr__(self) -> str:
        return f"{self.kind}{self.parts}"


def zone_of(moment: dt.datetime | dt.time) -> Zone:
    return getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None) or moment.utcoffset()


def time_zone(zone: Zone) -> dt.tzinfo | None:
    if isinstance(zone, str):
        from zoneinfo import ZoneInfo

        return ZoneInfo(zone)
    return None if zone is None else dt.timezone(zone)


def taken_apart(value: Any) -> list[Any]:
    """The value's kind and its parts, or nothing if it is not plain."""
    import pandas as pd

    match value:
        case pd.DataFrame():
            return ["DataFrame", _index(value.index), _index(value.columns), [_column(c) for _, c in value.items()]]
        case pd.Series():
            return ["Series", _index(value.index), _column(value)]
        case pd.Index():
            return ["Index", _index(value)]
        case pd.api.extensions.ExtensionArray():
            return ["array", _column(pd.Series(value))]
        case pd.Timestamp():
            return ["Timestamp", value.to_datetime64(), zone_of(value)]
        case pd.Timedelta():
            return ["Timedelta", value.to_timedelta64()]
        case pd.Interval():
            return ["Interval", value.left, value.right, value.closed]
        case pd.Period():
            return ["Period", str(value), value.freqstr]
    return [name for name in ("NA", "NaT") if value is getattr(pd, name)]


def _column(column: Any) -> dict[str, Any]:
    is_raw = isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
    parts = {"name": column.name, "dtype": str(column.dtype), "cells": column.to_numpy() if is_raw else list(column)}
    if column.dtype == "category":
        parts |= {"categories": _index(column.dtype.categories), "ordered": column.dtype.ordered}
    return parts


def _index(index: Any) -> dict[str, Any]:
    return {
        "kind": type(index).__name__,
        "levels": [_column(index.get_level_values(level)) for level in range(index.nlevels)],
        "step": getattr(index, "step", None) or getattr(index, "freqstr", None),
    }


def to_pandas(kind: Any, *parts: Any) -> Any:
    import pandas as pd

    match kind, *parts:
        case "DataFrame", index, names, columns:
            rows = _pandas_index(index)
            table = pd.DataFrame(dict(enumerate(map(_pandas_column, columns))), index=range(len(rows)))
            return table.set_axis(rows).set_axis(_pandas_index(names), axis="columns")
        case "Series", index, column:
            return _pandas_column(column).set_axis(_pandas_index(index))
        case "Index", index:
            return _pandas_index(index)
        case "array", column:
            return _pandas_column(column).array
        case "Timestamp", moment, zone:
            return pd.Timestamp(moment) if zone is None else pd.Timestamp(moment, tz="UTC").tz_convert(time_zone(zone))
    return getattr(pd, kind)(*parts) if parts else getattr(pd, kind)


def _pandas_column(column: dict[str, Any]) -> Any:
    import pandas as pd

    dtype = column["dtype"]
    if dtype == "category":
        dtype = pd.CategoricalDtype(_pandas_index(column["categories"]), column["ordered"])
    return pd.Series(column["cells"], dtype=dtype, name=column["name"])


def _pandas_index(index: dict[str, Any]) -> Any:
    import pandas as pd

    levels = [pd.Index(level, dtype=level.dtype) for level in map(_pandas_column, index["levels"])]
    first = levels[0]
    match index["kind"]:
        case "MultiIndex":
            return pd.MultiIndex.from_arrays(levels)
        case "RangeIndex":
            start = first[0] if len(first) else 0
            return pd.RangeIndex(start, start + len(first) * index["step"], index["step"], name=first.name)
        case "DatetimeIndex" | "TimedeltaIndex":
            return type(first)(first, freq=index["step"])
    return first


def to_record(kind: Any, *parts: Any) -> Any:
    """Labels and cells are kept. The dtypes, and the names of a series or an index, are not judged."""
    match kind, *parts:
        case "DataFrame", index, names, columns:
            return Table(_labels(index), _labels(names), [_cells(column) for column in columns])
        case "Series", index, column:
            return Series(_labels(index), _cells(column))
        case "Index", index:
            return _labels(index)
        case "array", column:
            return _cells(column)
        case "Timestamp", moment, zone:
            moment = python_scalar(moment)
            if zone is not None and isinstance(moment, dt.datetime):
                return moment.replace(tzinfo=dt.UTC).astimezone(time_zone(zone))
            return moment
        case "Timedelta", length:
            return python_scalar(length)
        case "Interval" | "Period", *_:
            return Span(kind, tuple(map(python_scalar, parts)))
    return None


def _cells(column: dict[str, Any]) -> Cells:
    cells = column["cells"]
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and len(cells):
        return cells
    if len(cells) and not isinstance(cells, list):
        raise ValueError("not a column")
    return list(cells)


def _labels(index: dict[str, Any]) -> list[Any]:
    levels = [list(map(python_scalar, _cells(level))) for level in index["levels"]]
    return levels[0] if len(levels) == 1 else list(zip(*levels, strict=True))


def python_scalar(value: Any) -> Any:
    """Python's own value for one of NumPy's, where it has one."""
    if not isinstance(value, np.generic):
        return value
    if value.dtype.kind in "mM" and isinstance(value.item(), int):  # In units that Python does not have.
        if np.datetime_data(value.dtype.str)[0] not in ("ns", "ps"):
            return value
        rounded = value.astype(f"{value.dtype.kind}8[us]")
        return rounded.item() if rounded == value else value
    if isinstance(value, np.longdouble | np.clongdouble):
        return complex(value) if isinstance(value, np.clongdouble) else float(value)
    return value.item()
