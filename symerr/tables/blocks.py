"""A text file in blocks of UTF-8, so that it may be larger than memory."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from symerr.document.files import encoding_of, file_errors

BLOCK_BYTES = 2**22

_FIRST_BLOCK_BYTES = 2**18  # short, since the layout is sought in it
_ASCII_IS_ITSELF = (None, "utf_8", "cp1252")


class Block(NamedTuple):
    data: bytes
    done: float  # the share of the file read so far


def blocks_of(path: Path, encoding: str | None) -> Iterator[Block]:
    """The first block that is not ASCII shows the encoding. Those that are ASCII pass as they are."""
    with file_errors(path, "read"), path.open("rb") as file:
        size, decoder = path.stat().st_size, None
        while data := file.read(BLOCK_BYTES if file.tell() else min(BLOCK_BYTES, _FIRST_BLOCK_BYTES)):
            while data[-1] > 127 and (more := file.read(64)):  # no character of UTF-8 is cut in two
                data += more
            if encoding not in _ASCII_IS_ITSELF or not data.isascii() or b"\0" in data:
                encoding = encoding or encoding_of(data, path)
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                data = decoder.decode(data, final=file.tell() >= size).encode()
            yield Block(data, file.tell() / max(size, file.tell()))
