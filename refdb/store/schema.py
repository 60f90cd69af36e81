"""The migrations that make a reference, and the marks by which one is recognised."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

APPLICATION_ID = int.from_bytes(b"cspc")
# The number of migrations. It stands in the file's header, so opening needs no look at the tables.
SCHEMA_VERSION = 1


def migrate(db: "Database") -> None:
    """Bring an empty or older file up to date, all or not at all."""
    from sqlite_utils import Migrations

    migrations = Migrations("conspec")

    @migrations()
    def first_schema(db: "Database") -> None:
        db.executescript(Path(__file__).with_name("schema.sql").read_text("utf-8"))
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")

    with db.atomic():
        migrations.apply(db)
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
