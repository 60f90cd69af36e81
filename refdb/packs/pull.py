"""Take a pack or an update into a reference, all or not at all."""

import glob
import shutil
import sqlite3
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from refdb.errors import InputError, ReferenceFileError
from refdb.files import replacing
from refdb.packs.applying import apply_entries
from refdb.packs.build import copy_derived
from refdb.packs.entries import difference, digests, entries
from refdb.packs.manifest import BadPackError, Manifest, read_manifest, write_manifest
from refdb.packs.selection import select_released
from refdb.packs.updates import update_entries
from refdb.packs.verify import verified_pack
from refdb.progress import Progress, silent
from refdb.reference import Reference
from refdb.store.connection import SIDE_FILES, side_file


@dataclass(frozen=True, slots=True)
class PullReport:
    manifest: Manifest
    up_to_date: bool = False
    counts: Counter[str] = field(default_factory=Counter)  # records added, changed, removed; decisions
    own_records: int = 0

    def row(self) -> dict[str, object]:
        counts = {name: self.counts[name] for name in ("added", "changed", "removed", "decisions")}
        release = {"release": self.manifest.name, "release_version": self.manifest.version}
        return {**release, **counts, "own_records": self.own_records}

    def summary(self) -> list[str]:
        if self.up_to_date:
            return [f"Already up to date with {self.manifest.label}."]
        counts = ", ".join(f"{self.counts[name]:,} {name}" for name in ("added", "changed", "removed"))
        lines = [f"Pulled {self.manifest.label}: {self.manifest.cut}.", f"Records: {counts}."]
        if self.counts["decisions"]:
            lines.append(f"Curator's decisions made, changed or taken back: {self.counts['decisions']:,}.")
        if self.own_records:
            lines.append(f"Your own records, all kept: {self.own_records:,}.")
        return lines


def pull(
    db: Path,
    source: str | Path,
    token: str | None = None,
    progress: Progress | None = None,
    *,
    replace: bool = False,
) -> PullReport:
    """`source` is a file or an address. `replace` allows a pack that is older than the last, or unlike it."""
    progress = progress or silent
    if "://" not in str(source):
        return _pull_file(db, Path(source), replace, progress)
    from refdb.packs.download import downloaded

    with downloaded(str(source), db, token, progress) as file:
        try:
            return _pull_file(db, file, replace, progress)
        except (BadPackError, InputError) as error:
            raise type(error)(str(error).replace(str(file), "the download")) from None


def _pull_file(db: Path, file: Path, may_replace: bool, progress: Progress) -> PullReport:
    progress("Verifying", 0, None)
    manifest = verified_pack(file)
    if manifest.kind == "local":
        raise InputError(f"{file}: holds a station's own records; `conspec import` takes those in")
    if not db.exists():
        if manifest.kind == "update":
            raise _wrong_base(file, manifest, db, None)
        _copy(file, db)
        return PullReport(manifest, counts=Counter(added=manifest.records))
    with Reference.open(db, create=True) as station:
        held = read_manifest(station)
        if held and held.version == manifest.version:
            return PullReport(held, up_to_date=True)
        with station.transaction(progress):
            held = read_manifest(station)
            station.sql.execute("PRAGMA secure_delete = ON")  # a new release may withhold places
            if manifest.kind == "pack":
                counts = _take_pack(station, file, manifest, None if may_replace else held, progress)
            elif held and held.version == manifest.base_version:
                counts = _take_update(station, file, progress)
            else:
                raise _wrong_base(file, manifest, db, held)
            write_manifest(station, replace(manifest, kind="pack", base=None, base_version=None))
            (own,) = station.sql.execute("SELECT count(*) FROM records WHERE NOT released").fetchone()
    return PullReport(manifest, counts=counts, own_records=own)


def _take_pack(
    station: Reference, file: Path, manifest: Manifest, guarded: Manifest | None, progress: Progress
) -> Counter[str]:
    if guarded and manifest.created < guarded.created:
        raise InputError(
            f"{file}: is older than the release that you hold, {guarded.label}; --replace goes back"
        )
    state = digests(entries(station.sql, select_released(station.sql, at_station=True)))
    with Reference.open(file) as pack:
        release = entries(pack.sql, select_released(pack.sql))
        counts = apply_entries(station.sql, difference(state, release), progress)
        if guarded and 2 * counts["removed"] > guarded.records:
            raise InputError(
                f"{file}: would remove {counts['removed']:,} of the {guarded.records:,} records of"
                f" {guarded.label}; --replace does that, and `conspec import` adds a pack beside another"
            )
        station.settle(progress)
        copy_derived(pack, station)
    return counts


def _take_update(station: Reference, file: Path, progress: Progress) -> Counter[str]:
    try:
        return apply_entries(station.sql, update_entries(file), progress)
    except (ValueError, KeyError, TypeError, sqlite3.IntegrityError) as error:
        raise BadPackError(f"{file}: holds an entry that conspec cannot read") from error


def _copy(file: Path, db: Path) -> None:
    """The first pull. The pack is ready to use as it is."""
    db.parent.mkdir(parents=True, exist_ok=True)
    # Drafts of a pull that was killed, and journals of a reference that was deleted.
    for litter in (
        *db.parent.glob(f".{glob.escape(db.name)}.*.part"),
        *(side_file(db, e) for e in SIDE_FILES),
    ):
        litter.unlink(missing_ok=True)
    try:
        with replacing(db, over_database=True) as draft:
            shutil.copyfile(file, draft)
            verified_pack(draft)  # a failing stick may read differently the second time
    except OSError as error:
        raise ReferenceFileError(f"{db}: cannot be written: {error.strerror}") from error


def _wrong_base(file: Path, update: Manifest, db: Path, held: Manifest | None) -> InputError:
    has = held.label if held else "no release"
    return InputError(f"{file}: is an update to {update.base}, but {db} holds {has}; pull the whole pack")
