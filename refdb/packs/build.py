"""Write packs and updates. Each is built afresh from its entries, so nothing left out leaves a trace."""

import json
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from refdb.errors import InputError, ReferenceFileError
from refdb.files import replacing
from refdb.packs import selection
from refdb.packs.applying import apply_entries
from refdb.packs.entries import Entry, Selection, difference, digests, entries, version_of
from refdb.packs.manifest import Cut, Manifest, read_manifest, release_value, write_manifest
from refdb.packs.seal import seal
from refdb.packs.updates import write_update
from refdb.packs.verify import verified_pack, verify
from refdb.progress import Progress, silent
from refdb.reference import Reference
from refdb.store.connection import explained

# Fits whatever a reference needs beyond its index. `assign.prepare.prepare` is the one to pass.
Prepare = Callable[[Reference], None]

_CREDITS = {
    "ncbi": "GenBank, of the US National Center for Biotechnology Information, and its submitters",
    "bold": "The Barcode of Life Data System (boldsystems.org) and its contributors, on BOLD's terms",
    "simulated": "Simulated by conspec: these names and sequences are invented",
}
_WHOLE = Cut()
_serving = threading.Lock()


def write_pack(
    reference: Reference,
    out: Path,
    cut: Cut = _WHOLE,
    *,
    local: bool = False,
    name: str | None = None,
    credits: Sequence[str] = (),
    prepare: Prepare | None = None,
    progress: Progress | None = None,
) -> Manifest:
    """A sealed reference file. With `local` it holds only the station's own records, for its curator."""
    progress = progress or silent
    _refuse_to_overwrite(out, reference.path)
    with replacing(out, over_database=True) as draft:
        try:
            with Reference.open(draft, create=True) as pack:
                with reference.snapshot(), pack.transaction(progress):
                    chosen = (selection.select_own if local else selection.select_cut)(reference, cut)
                    seen: list[bytes] = []
                    apply_entries(pack.sql, _noting(entries(reference.sql, chosen), seen), progress)
                    manifest = _manifest(reference, chosen, cut, name or out.stem, credits, version_of(seen))
                    manifest = replace(manifest, kind="local") if local else manifest
                    write_manifest(pack, manifest)
                    pack.settle(progress)
                    copy_derived(reference, pack)
                if prepare and not local:
                    prepare(pack)
            progress("Sealing", 0, None)
            seal(draft)
        except sqlite3.Error as error:
            raise explained(out, error) from error
        except ReferenceFileError as error:
            raise ReferenceFileError(str(error).replace(str(draft), str(out))) from error
    return manifest


def write_pack_update(
    reference: Reference,
    out: Path,
    since: Path,
    cut: Cut = _WHOLE,
    *,
    name: str | None = None,
    credits: Sequence[str] = (),
    progress: Progress | None = None,
) -> Manifest:
    """What changed since the pack `since`. It is cut as that was, and withholds all that that withheld."""
    progress = progress or silent
    _refuse_to_overwrite(out, reference.path, since)
    base = verified_pack(since)
    if base.kind != "pack":
        raise InputError(f"{since}: --since needs the whole pack of a release, not an update or a local pack")
    cut = Cut(
        cut.taxa or base.cut.taxa,
        cut.checklist or base.cut.checklist,
        cut.markers or base.cut.markers,
        cut.no_localities or base.cut.no_localities,
        tuple(dict.fromkeys(base.cut.sensitive + cut.sensitive)),
    )
    progress("Comparing", 0, None)
    with Reference.open(since) as old:
        state = digests(entries(old.sql, selection.select_released(old.sql)))
    with reference.snapshot(), tempfile.TemporaryFile("w+", encoding="ascii") as lines:
        chosen = selection.select_cut(reference, cut)
        lines.writelines(f"{json.dumps(e)}\n" for e in difference(state, entries(reference.sql, chosen)))
        version = version_of(state.values())
        manifest = _manifest(reference, chosen, cut, name or out.stem, (*base.credits, *credits), version)
        manifest = replace(manifest, kind="update", base=base.label, base_version=base.version)
        lines.seek(0)
        with replacing(out, over_database=True) as draft:
            write_update(draft, manifest, lines)
    return manifest


def current_pack(reference: Reference, folder: Path, prepare: Prepare | None = None) -> Path:
    """A pack of the reference as it is now: itself if it is one, else one kept in `folder`."""
    with _serving:
        if release_value(reference.sql, "seal"):
            return reference.path
        with reference.snapshot():
            chosen = selection.select_cut(reference, _WHOLE)
            version = version_of(entry.digest() for entry in entries(reference.sql, chosen))
            path = folder / f"{version[:16]}.conspec"
            if not path.exists():
                folder.mkdir(parents=True, exist_ok=True)
                # The last one stays, since a download of it may be about to start.
                for stale in sorted(folder.glob("*.conspec"), key=lambda old: old.stat().st_mtime)[:-1]:
                    with suppress(OSError):
                        stale.unlink()
                write_pack(reference, path, name=reference.path.stem, prepare=prepare)
        return path


def copy_derived(source: Reference, target: Reference) -> None:
    """The calibration of the same content, which saves fitting it again. An index is never missing."""
    held = set(target.sql.execute("SELECT DISTINCT marker, kind FROM derived"))
    for marker, kind in set(source.sql.execute("SELECT DISTINCT marker, kind FROM derived")) - held:
        alike = kind.startswith("calibration/") and source.fingerprint(marker) == target.fingerprint(marker)
        if alike and (arrays := source.load_derived(marker, kind)):
            target.save_derived(marker, kind, arrays)


def _noting(release: Iterable[Entry], seen: list[bytes]) -> Iterator[Entry]:
    for entry in release:
        seen.append(entry.digest())
        yield entry


def _manifest(
    reference: Reference, chosen: Selection, cut: Cut, name: str, credits: Sequence[str], version: str
) -> Manifest:
    rows = reference.sql.execute("SELECT id, source FROM records")
    sources = {source for record_id, source in rows if record_id in chosen.records}
    pulled = read_manifest(reference)
    lines = [*credits, *(pulled.credits if pulled else ()), *(c for s, c in _CREDITS.items() if s in sources)]
    created = datetime.now(UTC).isoformat(timespec="milliseconds")
    return Manifest("pack", name, version, created, len(chosen.records), cut, tuple(dict.fromkeys(lines)))


def _refuse_to_overwrite(out: Path, *inputs: Path) -> None:
    """A slip of the hand must not put a pack in the place of a working reference, or of any other file."""
    if not out.exists():
        return
    if not out.is_file() or any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: cannot be written over; choose another name for the pack")
    try:
        if verify(out) is None:
            raise InputError(f"{out}: is a working reference, not a pack; choose another name for the pack")
    except ReferenceFileError:
        if out.stat().st_size and out.suffix not in (".conspec", ".update"):  # else a damaged pack
            raise InputError(f"{out}: exists and is not a pack; choose another name for the pack") from None
