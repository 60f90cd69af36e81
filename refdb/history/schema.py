"""The tables of the history file."""

from sqlite_utils import Database, Migrations

migrations = Migrations("conspec-history")


@migrations()
def create_runs(db: Database) -> None:
    db.execute("""
        CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            title TEXT NOT NULL,
            started TEXT NOT NULL,
            reference TEXT NOT NULL,
            fingerprint TEXT NOT NULL,
            simulated INTEGER NOT NULL,
            rerun_of INTEGER REFERENCES runs (id) ON DELETE SET NULL
        )""")
    db.execute("""
        CREATE TABLE specimens (
            run_id INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
            position INTEGER NOT NULL,
            answered INTEGER NOT NULL DEFAULT 0,
            review TEXT CHECK (review IN ('accepted', 'flagged')),
            reviewed TEXT,
            note TEXT NOT NULL DEFAULT '',
            voucher TEXT,
            query TEXT NOT NULL,
            answer TEXT,
            PRIMARY KEY (run_id, position)
        )""")
    db.execute("CREATE INDEX specimens_by_state ON specimens (run_id, answered, review)")
