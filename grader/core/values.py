"""Plain values on the wire, each with its type. Decoding them runs none of the sender's code.

A value is a msgpack scalar, or an extension that holds a list of values. There are no msgpack maps, because a
decoder would hash their keys before we could look at them.
"""

import datetime as dt
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum, auto
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import msgspec
import numpy as np
from msgspec.msgpack import Ext, encode

from . import tables

RAW_KINDS = "biufcmMUS"  # The dtypes whose bytes are their values.
RAW_DTYPE = re.compile(rf"[<>|][{RAW_KINDS}]\d+(\[\w+\])?")
FACTORIES = {kind.__name__: kind for kind in (int, float, str, list, set, dict)}
MOST_COLLISIONS = 100
LONGEST_FRACTION_BITS = 10**6  # Reducing a fraction takes quadratic time.

Packed = bytes | msgspec.Raw
Part = None | bool | int | float | str | Ext


class Tag(IntEnum):
    """Keys store these numbers, so add new ones at the end."""

    ARRAY = 0
    BYTES = auto()
    LIST = auto()
    TUPLE = auto()
    DICT = auto()
    SET = auto()
    FROZENSET = auto()
    DEQUE = auto()
    RANGE = auto()
    ORDERED_DICT = auto()
    COUNTER = auto()
    DEFAULT_DICT = auto()
    BYTEARRAY = auto()
    ODD_TEXT = auto()
    INTEGER = auto()
    COMPLEX = auto()
    FRACTION = auto()
    DECIMAL = auto()
    DATE = auto()
    TIME = auto()
    DATETIME = auto()
    TIMEDELTA = auto()
    NUMPY_SCALAR = auto()
    OBJECT_ARRAY = auto()
    PANDAS = auto()
    OPAQUE = auto()


_ARRAY, _BYTES, _LIST, _DICT, _PANDAS = (tag.value for tag in (Tag.ARRAY, Tag.BYTES, Tag.LIST, Tag.DICT, Tag.PANDAS))


@dataclass(frozen=True, eq=False)
class Opaque:
    """Stands for a value that is not plain. It equals nothing."""

    kind: str


def pack(value: Any) -> msgspec.Raw:
    """A subclass of a plain type travels as that type."""
    return msgspec.Raw(encode(_part(value)))


def joined(packed: list[msgspec.Raw]) -> msgspec.Raw:
    """The list of values that are packed already."""
    return msgspec.Raw(encode(Ext(Tag.LIST.value, encode(packed))))


def unpack(packed: Packed) -> Any:
    return _value(_one_part.decode(packed), tables.to_pandas)


def unpack_for_judging(packed: Packed) -> Any:
    """Tables become the records of tables.py, so that a judge never hands a child's data to pandas."""
    return _value(_one_part.decode(packed), tables.to_record)


def _part(value: Any) -> Part:
    kind = type(value)
    if kind is list:  # Most values are made of these two, so they do not wait their turn below.
        return Ext(_LIST, encode([_part(item) for item in value]))
    if kind is dict:
        return Ext(_DICT, encode([_part(item) for item in (*value, *value.values())]))
    if value is None or kind is float or kind is bool or (kind is int and -(2**63) <= value < 2**63):
        return value  # type: ignore[no-any-return]
    if kind is str and (value.isascii() or not re.search("[\ud800-\udfff]", value)):
        return value  # type: ignore[no-any-return]
    if kind is bytes:
        return Ext(Tag.BYTES.value, value)
    if isinstance(value, np.ndarray) and value.dtype.kind in RAW_KINDS:
        return Ext(_ARRAY, encode((value.dtype.str, value.shape, value.tobytes())))
    if kind is not str and isinstance(value, str) and not isinstance(value, np.generic):
        return _part(str.__str__(value))
    tag, contents = _taken_apart(value)
    parts = [_part(content) for content in contents]
    if tag in (Tag.SET, Tag.FROZENSET):
        parts.sort(key=encode)  # Equal sets then have equal bytes.
    return Ext(tag.value, encode(parts))


def _taken_apart(value: Any) -> tuple[Tag, Any]:
    match value:
        case list():
            return Tag.LIST, value
        case tuple():
            return Tag.TUPLE, value
        case Mapping():
            return _mapping_taken_apart(value)
        case np.generic() if value.dtype.kind in RAW_KINDS:
            return Tag.NUMPY_SCALAR, [np.array(value)]
        case np.ndarray() if value.dtype.kind in "OT":
            return Tag.OBJECT_ARRAY, [value.shape, *np.asarray(value).flat]
        case _ if type(value).__module__.partition(".")[0] == "pandas" and (parts := tables.taken_apart(value)):
            return Tag.PANDAS, parts
        case frozenset():
            return Tag.FROZENSET, value
        case Set():
            return Tag.SET, value
        case deque():
            return Tag.DEQUE, [value.maxlen, *value]
        case range():
            return Tag.RANGE, [value.start, value.stop, value.step]
        case bytes() | bytearray():
            return Tag.BYTEARRAY, [bytes(value)]
        case str():
            return Tag.ODD_TEXT, [value.encode(errors="surrogatepass")]
        case Sequence():
            return Tag.LIST, value
        case dt.date() | dt.time() | dt.timedelta():
            return _time_taken_apart(value)
        case Real() | Decimal() | complex():
            return _number_taken_apart(value)
    return Tag.OPAQUE, [type(value).__name__]


def _mapping_taken_apart(value: Mapping[Any, Any]) -> tuple[Tag, list[Any]]:
    contents = [*value.keys(), *value.values()]
    if isinstance(value, defaultdict):
        return Tag.DEFAULT_DICT, [getattr(value.default_factory, "__name__", ""), *contents]
    kinds: dict[type, Tag] = {OrderedDict: Tag.ORDERED_DICT, Counter: Tag.COUNTER}
    return kinds.get(type(value), Tag.DICT), contents


def _number_taken_apart(value: Any) -> tuple[Tag, list[Any]]:
    if isinstance(value, Integral):
        whole = int(value)
        return Tag.INTEGER, [whole.to_bytes(whole.bit_length() // 8 + 1, signed=True)]
    if isinstance(value, Fraction):
        return Tag.FRACTION, [value.numerator, value.denominator]
    if isinstance(value, Decimal):
        return Tag.DECIMAL, [str(value)]
    if isinstance(value, complex):
        return Tag.COMPLEX, [value.real, value.imag]
    return Tag.NUMPY_SCALAR, [np.array(float(value))]


def _time_taken_apart(value: dt.date | dt.time | dt.timedelta) -> tuple[Tag, list[Any]]:
    if isinstance(value, dt.timedelta):
        return Tag.TIMEDELTA, [value.days, value.seconds, value.microseconds]
    if isinstance(value, dt.datetime | dt.time):
        tag = Tag.DATETIME if isinstance(value, dt.datetime) else Tag.TIME
        return tag, [value.replace(tzinfo=None).isoformat(), value.fold, tables.zone_of(value)]
    return Tag.DATE, [value.isoformat()]


def _value(part: Part, from_pandas: Callable[..., Any]) -> Any:
    if type(part) is not Ext:
        return part
    if part.code == _BYTES:
        return bytes(part.data)
    if part.code == _ARRAY:
        return _array(*_array_parts.decode(part.data))
    contents = [_value(inner, from_pandas) if type(inner) is Ext else inner for inner in _many_parts.decode(part.data)]
    return from_pandas(*contents) if part.code == _PANDAS else _BUILDERS[part.code](contents)


def _array(dtype: str, shape: list[int], raw: bytes) -> np.ndarray:
    if not RAW_DTYPE.fullmatch(dtype):
        raise ValueError("not the type of a plain array")
    return np.frombuffer(raw, dtype).reshape(shape).copy()


def _hashable(keys: list[Any]) -> list[Any]:
    """Keys that were made to collide would take hours to put in a set."""
    if len(keys) > MOST_COLLISIONS and max(Counter(map(hash, keys)).values()) > max(MOST_COLLISIONS, len(keys) ** 0.5):
        raise ValueError("too many keys share a hash")
    return keys


def _dict(contents: list[Any]) -> dict[Any, Any]:
    half = len(contents) // 2
    return dict(zip(_hashable(contents[:half]), contents[half:], strict=True))


def _fraction(contents: list[int]) -> Fraction:
    numerator, denominator = contents
    if min(int.bit_length(numerator), int.bit_length(denominator)) > LONGEST_FRACTION_BITS:
        raise ValueError("the fraction is too long")
    return Fraction(numerator, denominator)


def _moment(kind: type[dt.datetime] | type[dt.time], text: str, fold: int, zone: tables.Zone) -> Any:
    return kind.fromisoformat(text).replace(fold=fold, tzinfo=tables.time_zone(zone))


_BUILDERS: dict[int, Callable[[list[Any]], Any]] = {
    Tag.LIST: list,
    Tag.TUPLE: tuple,
    Tag.DICT: _dict,
    Tag.SET: lambda parts: set(_hashable(parts)),
    Tag.FROZENSET: lambda parts: frozenset(_hashable(parts)),
    Tag.DEQUE: lambda parts: deque(parts[1:], parts[0]),
    Tag.RANGE: lambda parts: range(*parts),
    Tag.ORDERED_DICT: lambda parts: OrderedDict(_dict(parts)),
    Tag.COUNTER: lambda parts: Counter(_dict(parts)),
    Tag.DEFAULT_DICT: lambda parts: defaultdict(FACTORIES.get(parts[0]), _dict(parts[1:])),
    Tag.BYTEARRAY: lambda parts: bytearray(memoryview(parts[0])),
    Tag.ODD_TEXT: lambda parts: parts[0].decode(errors="surrogatepass"),
    Tag.INTEGER: lambda parts: int.from_bytes(memoryview(parts[0]), signed=True),
    Tag.COMPLEX: lambda parts: complex(*parts),
    Tag.FRACTION: _fraction,
    Tag.DECIMAL: lambda parts: Decimal(str.strip(parts[0])),
    Tag.DATE: lambda parts: dt.date.fromisoformat(*parts),
    Tag.TIME: lambda parts: _moment(dt.time, *parts),
    Tag.DATETIME: lambda parts: _moment(dt.datetime, *parts),
    Tag.TIMEDELTA: lambda parts: dt.timedelta(*parts),
    Tag.NUMPY_SCALAR: lambda parts: parts[0][()],
    Tag.OBJECT_ARRAY: lambda parts: np.fromiter(parts[1:], object).reshape(parts[0]),
    Tag.OPAQUE: lambda parts: Opaque(str.strip(parts[0])[:60]),
}
_one_part: msgspec.msgpack.Decoder[Part] = msgspec.msgpack.Decoder(Part)
_many_parts = msgspec.msgpack.Decoder(list[Part])
_array_parts = msgspec.msgpack.Decoder(tuple[str, list[int], bytes])
