"""Plain values: numbers, text, arrays, and lists and dicts of them. Decoding them runs no code."""

import numbers
from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

import msgspec
import numpy as np

ARRAY, TUPLE, OPAQUE = range(3)
NUMERIC = "biufc"


class Opaque(NamedTuple):
    """Stands for a value that is not plain. It equals no expected value."""

    kind: str


def pack(value: Any) -> msgspec.Raw:
    return msgspec.Raw(msgspec.msgpack.encode(_encodable(value)))


def unpack(packed: bytes | msgspec.Raw | memoryview) -> Any:
    return _decoder.decode(packed)


def _encodable(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (float, str, bool) or (kind is int and abs(value) < 2**63):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in NUMERIC:
        return msgspec.msgpack.Ext(ARRAY, msgspec.msgpack.encode((value.dtype.str, value.shape, value.tobytes())))
    if isinstance(value, Mapping):
        return {_key(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return msgspec.msgpack.Ext(TUPLE, bytes(pack(list(value))))
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Set):
        return [_encodable(item) for item in sorted(value, key=str)]
    if isinstance(value, Sequence):
        return [_encodable(item) for item in value]
    if isinstance(value, np.ndarray | np.generic) and type(item := value.tolist()) is not kind:
        return _encodable(item)
    if isinstance(value, numbers.Number):
        return _encodable(np.array(value) if isinstance(value, complex) else float(value))  # type: ignore[arg-type]
    if kind.__module__.startswith("pandas"):
        return _encodable(_table(value))
    return msgspec.msgpack.Ext(OPAQUE, kind.__name__.encode(errors="replace"))


def _key(key: Any) -> Any:
    key = key.item() if isinstance(key, np.generic) else key
    return key if type(key) in (str, int, float, bool) else str(key)


def _table(value: Any) -> Any:
    if hasattr(value, "columns"):
        return {"index": value.index.tolist(), "columns": {name: _table(value[name])["values"] for name in value}}
    if hasattr(value, "index"):
        return {"index": value.index.tolist(), "values": value.to_numpy()}
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _decode_extension(code: int, content: memoryview) -> Any:
    if code == TUPLE:
        return tuple(unpack(content))
    if code == OPAQUE:
        return Opaque(str(content[:60], errors="replace"))
    dtype, shape, raw = _array_decoder.decode(content)
    if len(dtype) > 4 or dtype[1:2] not in NUMERIC:
        raise ValueError("not an array of numbers")
    return np.frombuffer(raw, dtype).reshape(shape).copy()


_decoder = msgspec.msgpack.Decoder(ext_hook=_decode_extension)
_array_decoder = msgspec.msgpack.Decoder(tuple[str, list[int], bytes])
