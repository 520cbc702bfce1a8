"""Reading text, and writing files so that a failure leaves the old one whole."""

import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from symerr.errors import SymerrError, did_you_mean

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def cause_of(error: BaseException) -> str:
    """In the system's own words, which Polars wraps in its own."""
    if code := re.search(r"\(os error (\d+)\)", str(error)) if os.name == "posix" else None:
        return os.strerror(int(code[1])).lower()
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text[0].lower() + text.splitlines()[0][1:]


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
        raise SymerrError(f"cannot {action} {path}: {cause_of(error)}", hint=hint) from None


def encoding_of(data: bytes, origin: object) -> str:
    from charset_normalizer import from_bytes

    possible = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, language_threshold=10)
    best = min(possible, key=lambda match: match.encoding == "cp1252", default=None)  # almost any bytes are valid in it
    if best is None:
        raise SymerrError(f"{origin} is not text in UTF-8, UTF-16 or Windows-1252")
    return best.encoding


def decoded(data: bytes, origin: object) -> str:
    """With every line ending as \\n."""
    return io.TextIOWrapper(io.BytesIO(data), encoding_of(data, origin)).read()


def read_text(path: str | os.PathLike[str]) -> str:
    with file_errors(path, "read"):
        return decoded(Path(path).read_bytes(), path)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block ends well.

    It is in the same folder, since on Windows a file keeps the permissions of the folder in which it was made.
    """
    target = Path(path).resolve()
    draft = target.with_name(f".symerr-{os.urandom(8).hex()}{target.suffix}")
    with file_errors(path, "write"):
        if target.exists() and not target.is_file():
            raise SymerrError(f"cannot write {path}: it is {'a directory' if target.is_dir() else 'not a file'}")
        draft.touch(mode=0o600 if target.exists() else 0o666, exist_ok=False)  # a private file has a private draft
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written)  # some file systems tell of a full disk only now
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
