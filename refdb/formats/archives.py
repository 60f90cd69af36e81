"""Open the files within a zip or tar archive, one after another. Nothing is written to disk."""

import io
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from refdb.errors import InputError
from refdb.formats.source import ZIP_SIGNATURE, Meter, Source, decompressed, open_source, unpacking


def open_members(path: Path) -> Iterator[Source]:
    """The file itself, or each file in an archive. Each can be read until the next is asked for."""
    with open_source(path) as source:
        if source.head.startswith(ZIP_SIGNATURE):
            yield from _zip_members(path, source)
        elif source.head[257:262] == b"ustar":
            yield from _tar_members(source)
        else:
            yield source


def _is_content(member: str) -> bool:
    """Not what macOS adds to an archive, nor the provenance of a QIIME 2 artifact."""
    parts = PurePosixPath(member).parts
    return bool(parts) and not any(
        part.startswith((".", "__MACOSX")) or part == "provenance" for part in parts
    )


def _zip_members(path: Path, source: Source) -> Iterator[Source]:
    import zipfile

    on_disk = path.is_file() and zipfile.is_zipfile(path)
    content = b"" if on_disk else source.whole()
    with unpacking(source.name, "archive"):
        archive = zipfile.ZipFile(path if on_disk else io.BytesIO(content))
    with archive:
        names = archive.namelist()
        if "xl/workbook.xml" in names:
            yield source if on_disk else Source(source.name, iter([content]))
            return
        if "[Content_Types].xml" in names or "mimetype" in names:
            raise InputError(f"{source.name}: an office document; save it as xlsx, CSV or plain text")
        meter = Meter(source.name, path.stat().st_size if on_disk else len(content))
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if _is_content(member.filename) and not member.is_dir():
                with unpacking(source.name, "archive"):
                    stream = archive.open(member)
                with stream:
                    yield _member(source, member.filename, stream, meter)


def _tar_members(source: Source) -> Iterator[Source]:
    import tarfile

    meter = Meter(source.name)
    stream = Source(source.name, meter.taken(source.chunks())).stream()
    with unpacking(source.name, "archive"):
        archive = tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16)  # noqa: SIM115
    with archive:
        while True:
            with unpacking(source.name, "archive"):
                member = archive.next()
                content = archive.extractfile(member) if member and member.isfile() else None
            if member is None:
                return
            if content and _is_content(member.name):
                yield _member(source, member.name, content, meter)


def _member(archive: Source, name: str, stream: IO[bytes], meter: Meter) -> Source:
    member = decompressed(Source(f"{archive.name}/{PurePosixPath(name)}", meter.given(stream.read)), meter)
    member.in_archive = True
    return member
