"""Whether two versions of a generated file differ by more than another machine's rounding and line ends."""

import io
from typing import Any

import msgspec
import numpy as np

from ..core.compare import same
from ..core.files import unzipped, with_unix_line_ends
from ..core.values import unpack_for_judging


def alike(name: str, old: bytes | None, new: bytes) -> bool:
    if old is None or old == new:
        return old == new
    try:
        return same(_content(name, new), _content(name, old), rtol=1e-7, atol=1e-9)
    except Exception:  # The old file may be damaged in any way.
        return False


def _content(name: str, stored: bytes) -> Any:
    if name.endswith((".zip", ".npz")):
        return {member: _content(member, content) for member, content in unzipped(stored).items()}
    if name.endswith(".npy"):
        array = np.load(io.BytesIO(stored))
        return array.shape, array
    if name.endswith(".msgpack"):
        key = msgspec.msgpack.decode(stored, ext_hook=_plain_value)
        key.pop("timings", None)  # They are this machine's, and this moment's.
        (key.get("outline") or {}).pop("modules", None)  # So are the libraries' inner parts.
        if isinstance(files := (key.get("outline") or {}).get("files"), dict):  # The hidden key holds whole files.
            key["outline"]["files"] = {path: with_unix_line_ends(file) for path, file in files.items()}
        return key
    return with_unix_line_ends(stored)


def _plain_value(code: int, content: memoryview) -> Any:
    return unpack_for_judging(msgspec.msgpack.encode(msgspec.msgpack.Ext(code, bytes(content))))
