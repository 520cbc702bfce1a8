"""Reading text, and writing files so that a failure leaves the old one whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from symerr.errors import SymerrError, did_you_mean

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def file_errors(path: str | os.PathLike[str], action: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise SymerrError(f"cannot {action} {path}: {error}", hint='give encoding = "..."') from None
    except OSError as error:
        folder = Path(path).parent
        missing = action == "read" and isinstance(error, FileNotFoundError) and folder.is_dir()
        hint = did_you_mean(Path(path).name, os.listdir(folder)) if missing else None
        raise SymerrError(f"cannot {action} {path}: {(error.strerror or str(error)).lower()}", hint=hint) from None


def encoding_of(data: bytes, origin: object) -> str:
    from charset_normalizer import from_bytes

    possible = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, language_threshold=10)
    best = min(possible, key=lambda match: match.encoding == "cp1252", default=None)  # almost any bytes are valid in it
    if best is None:
        raise SymerrError(f"{origin} is not text in UTF-8, UTF-16 or Windows-1252")
    return best.encoding


def decoded(data: bytes, origin: object) -> str:
    return data.decode(encoding_of(data, origin))


def read_text(path: str | os.PathLike[str]) -> str:
    with file_errors(path, "read"):
        return decoded(Path(path).read_bytes(), path)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block ends well."""
    target = Path(path).resolve()
    with file_errors(path, "write"), tempfile.TemporaryDirectory(dir=target.parent, prefix=".symerr-") as folder:
        draft = Path(folder) / target.name
        yield draft
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
