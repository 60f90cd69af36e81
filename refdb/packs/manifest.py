"""What a pack or an update says about itself."""

import json
import sqlite3
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from refdb import __version__
from refdb.errors import ReferenceFileError

if TYPE_CHECKING:
    from refdb.reference import Reference

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Cut:
    """Which part of a reference a pack holds. With no taxa, checklist or markers it holds all."""

    taxa: tuple[str, ...] = ()  # each must be in the reference
    checklist: tuple[str, ...] = ()  # some may be absent
    markers: tuple[str, ...] = ()
    no_localities: bool = False  # leave out every place
    sensitive: tuple[str, ...] = ()  # leave out the places of these taxa

    def __str__(self) -> str:
        parts = [*self.taxa, *self.markers]
        if self.checklist:
            parts.append(f"a checklist of {len(self.checklist):,} names")
        text = ", ".join(parts) or "the whole reference"
        if self.no_localities:
            return f"{text}, without places"
        return f"{text}, without the places of {len(self.sensitive):,} taxa" if self.sensitive else text


@dataclass(frozen=True, slots=True)
class Manifest:
    kind: Literal["pack", "update", "local"]
    name: str
    version: str  # a hash of the release's content: the same content has the same version
    created: str  # ISO 8601, UTC
    records: int
    cut: Cut = field(default_factory=Cut)
    credits: tuple[str, ...] = ()
    base: str | None = None  # the release that an update applies to, as `label` gives it
    base_version: str | None = None
    format: int = FORMAT
    conspec: str = __version__

    @property
    def label(self) -> str:
        return f"{self.name} (version {self.version[:12]}, {self.created[:10]})"

    def summary(self) -> list[str]:
        what = {
            "pack": "Release",
            "update": f"Update from {self.base} to",
            "local": "A station's own records,",
        }
        cut = "" if self.kind == "local" and self.cut == Cut() else f"; {self.cut}"
        head = f"{what[self.kind]} {self.label}: {self.records:,} records{cut}."
        return [head, *(f"Credit: {credit}" for credit in self.credits)]

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str | bytes, path: Path) -> Self:
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT:
                raise too_new(path)
            cut = {key: tuple(v) if isinstance(v, list) else v for key, v in fields["cut"].items()}
            return cls(**fields | {"cut": Cut(**cut), "credits": tuple(fields["credits"])})  # type: ignore[arg-type]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged(path) from error


class BadPackError(ReferenceFileError):
    """A file that no reference could take in."""


def damaged(path: Path) -> BadPackError:
    return BadPackError(f"{path}: is damaged or cut short (its checksum does not match); get it again")


def too_new(path: Path) -> BadPackError:
    return BadPackError(f"{path}: was made by a newer conspec; upgrade conspec to use it")


def read_manifest(reference: "Reference") -> Manifest | None:
    """Of the pack that this file is, or of the release that it last pulled."""
    text = release_value(reference.sql, "manifest")
    return Manifest.from_json(text, reference.path) if text else None


def write_manifest(reference: "Reference", manifest: Manifest) -> None:
    reference.sql.execute("INSERT OR REPLACE INTO release VALUES ('manifest', ?)", [manifest.to_json()])


def release_value(sql: sqlite3.Connection, key: str) -> str | None:
    row = sql.execute("SELECT value FROM release WHERE key = ?", [key]).fetchone()
    return str(row[0]) if row else None
