"""Open a file, pipe or archive member as a stream of bytes or lines, within the stated limits."""

import codecs
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

import charset_normalizer

from refdb import limits
from refdb.errors import InputError, LimitError

STANDARD_INPUT = Path("-")
ZIP_SIGNATURE = b"PK\x03\x04"

_CHUNK = 1 << 20
_STEP = 1 << 15  # small, so that what a decompressor reads ahead does not count as used
_HEAD = 512  # enough for every file signature
_COMPRESSION = {b"\x1f\x8b": "gz", b"BZh": "bz2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zst"}
_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# The first that fits is taken: DNA and Latin names are too unlike prose to rank them by language.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_NON_ASCII = bytes(range(128, 256))


class Source:
    """One input, read once. `head` and `preview` show its start without using it up."""

    def __init__(self, name: str, chunks: Iterator[bytes]) -> None:
        self.name = name
        self.in_archive = False
        self._chunks = chunks
        self.head = b""
        for chunk in chunks:
            self.head += chunk
            if len(self.head) >= _HEAD or self.head.count(b"\n") > 1:  # a pipe may have no more yet
                break

    @classmethod
    def of_text(cls, name: str, text: str) -> "Source":
        return cls(name, iter([text.encode("utf-8-sig", "replace")]))

    @property
    def is_workbook(self) -> bool:
        """Any zip file that reaches a reader is a workbook: `archives` opens the others."""
        return self.head.startswith(ZIP_SIGNATURE)

    def chunks(self) -> Iterator[bytes]:
        return chain([self.head], self._chunks)

    def stream(self) -> IO[bytes]:
        return io.BufferedReader(_ChunkReader(self.chunks()))

    def whole(self, limit: int = limits.WHOLE_FILE_SIZE) -> bytes:
        content = bytearray()
        for chunk in self.chunks():
            content += chunk
            if len(content) > limit:
                raise LimitError(f"{self.name}: larger than the limit of {limit:,} bytes")
        return bytes(content)

    @cached_property
    def _encoding(self) -> str:
        if self.head.startswith(_OLD_OFFICE_SIGNATURE):
            raise InputError(f"{self.name}: an old Office file; save it as xlsx, CSV or plain text")
        # A full chunk may end within a character.
        sample = self.head.rstrip(_NON_ASCII) if len(self.head) >= _CHUNK else self.head
        matches = charset_normalizer.from_bytes(
            sample,
            steps=1,
            chunk_size=32,
            threshold=float("inf"),
            cp_isolation=_ENCODINGS,
            preemptive_behaviour=False,
        )
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None or "\0" in str(match)[:_HEAD]:
            raise InputError(f"{self.name}: not a text file")
        return "utf_8_sig" if match.encoding == "utf_8" else match.encoding

    @cached_property
    def preview(self) -> list[str]:
        """The first lines that hold anything. The last may be cut short."""
        text = self.head[: _CHUNK // 4].decode(self._encoding, "replace")
        return [line for line in text.splitlines() if line.strip()]

    def lines(self) -> Iterator[str]:
        """Every line, without its line end."""
        return chain.from_iterable(self._line_blocks())

    def _line_blocks(self) -> Iterator[list[str]]:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self._encoding)("replace"), True)
        rest, count = "", 0
        for chunk in chain(filter(None, self.chunks()), [b""]):
            lines = decoder.decode(chunk, not chunk).split("\n")
            lines[0] = rest + lines[0]
            if len(lines[0]) > limits.LINE_LENGTH:
                place = f"{self.name}, line {count + 1}"
                raise LimitError(f"{place}: longer than the limit of {limits.LINE_LENGTH:,} characters")
            rest = lines.pop()
            count += len(lines)
            yield lines
        if rest:
            yield [rest]


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        return size


class Meter:
    """Counts the bytes that come out of one file against those that went in."""

    def __init__(self, name: str, packed: int = 0) -> None:
        self.name, self.packed, self.unpacked = name, packed, 0

    def taken(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            for start in range(0, len(chunk), _STEP):
                self.packed += min(_STEP, len(chunk) - start)
                yield chunk[start : start + _STEP]

    def add(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > limits.FILE_SIZE:
            raise LimitError(f"{self.name}: larger than the limit of {limits.FILE_SIZE:,} bytes")
        if self.unpacked > max(limits.FREE_EXPANSION, limits.EXPANSION * self.packed):
            raise LimitError(
                f"{self.name}: decompresses to more than the limit of {limits.EXPANSION} times its size"
            )

    def given(self, read: Callable[[int], bytes]) -> Iterator[bytes]:
        while True:
            with unpacking(self.name):
                chunk = read(_CHUNK)
            if not chunk:
                return
            self.add(len(chunk))
            yield chunk


@contextmanager
def unpacking(name: str, kind: str = "compressed file") -> Iterator[None]:
    """Around a call into a library that decodes a binary format, each of which fails in ways of its own."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{name}: the {kind} is damaged or cut short ({error})") from error


def decompressed(source: Source, meter: Meter | None = None) -> Source:
    """The content of a gzip, bzip2, xz or zstd file. Any other source is returned as it is."""
    kind: Any = next((kind for sign, kind in _COMPRESSION.items() if source.head.startswith(sign)), None)
    if kind is None:
        return source
    from xopen import xopen

    chunks = source.chunks()
    if meter is None:
        meter = Meter(source.name)
        chunks = meter.taken(chunks)
    stream = xopen(cast(IO[bytes], _ChunkReader(chunks)), "rb", threads=0, format=kind)
    return Source(source.name, meter.given(stream.read))


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    """The decompressed content of a file, or of standard input for `-`."""
    with ExitStack() as stack:
        stream: Any
        if path == STANDARD_INPUT:
            name, stream = "standard input", sys.stdin.buffer
        else:
            check_readable(path)
            name, stream = str(path), stack.enter_context(path.open("rb"))
        yield decompressed(Source(name, iter(lambda: stream.read1(_CHUNK), b"")))


def check_readable(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
