-- What sources and curators gave. These tables may be edited with any SQLite tool.

CREATE TABLE taxa (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    parent_id INTEGER REFERENCES taxa (id),  -- may skip ranks
    rank TEXT NOT NULL CHECK (
        rank IN ('kingdom', 'phylum', 'class', 'order', 'family', 'genus', 'species', 'subspecies')
    ),
    name TEXT NOT NULL COLLATE NOCASE,
    genetic_code INTEGER,  -- mitochondrial; NULL inherits
    ncbi_taxid INTEGER,
    source TEXT NOT NULL DEFAULT 'file'  -- whose word placed it under its parent
);
CREATE INDEX taxa_name ON taxa (name);
CREATE INDEX taxa_parent ON taxa (parent_id);
CREATE INDEX taxa_ncbi ON taxa (ncbi_taxid) WHERE ncbi_taxid IS NOT NULL;

CREATE TABLE synonyms (
    name TEXT NOT NULL COLLATE NOCASE,
    taxon_id INTEGER NOT NULL REFERENCES taxa (id),
    PRIMARY KEY (name, taxon_id)
) WITHOUT ROWID;

CREATE TABLE haplotypes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    marker TEXT NOT NULL,
    digest INTEGER,  -- of the sequence; filled in if left NULL
    sequence TEXT NOT NULL
);
CREATE INDEX haplotypes_digest ON haplotypes (marker, digest);

CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    marker TEXT NOT NULL,
    accession TEXT NOT NULL,
    specimen_key TEXT,  -- the accession without its version or marker; filled in if left NULL
    source TEXT NOT NULL DEFAULT 'file',  -- ncbi, bold, file, local or simulated
    contaminant INTEGER NOT NULL DEFAULT 0,
    haplotype_id INTEGER NOT NULL REFERENCES haplotypes (id),
    taxon_id INTEGER NOT NULL REFERENCES taxa (id),  -- as the source has it; see standings
    raw_name TEXT NOT NULL DEFAULT '',
    voucher TEXT,
    country TEXT,
    locality TEXT,
    latitude REAL,
    longitude REAL,
    withdrawn INTEGER NOT NULL DEFAULT 0,
    released INTEGER NOT NULL DEFAULT 0  -- 1 if it came with a pack
);
CREATE INDEX records_key ON records (specimen_key);
CREATE INDEX records_haplotype ON records (haplotype_id);
CREATE INDEX records_taxon ON records (taxon_id);
CREATE INDEX records_source ON records (source, marker);

-- The same specimen's keys in other sources.
CREATE TABLE aliases (
    record_id INTEGER NOT NULL REFERENCES records (id) ON DELETE CASCADE,
    alias TEXT NOT NULL,
    PRIMARY KEY (record_id, alias)
) WITHOUT ROWID;
CREATE INDEX aliases_alias ON aliases (alias);

-- Tied to a key and not to a row, so that a decision outlives its record. The latest not undone holds.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    marker TEXT NOT NULL,
    specimen_key TEXT NOT NULL,
    action TEXT NOT NULL CHECK (action IN ('exclude', 'relabel', 'restore')),
    taxon_id INTEGER REFERENCES taxa (id) CHECK ((taxon_id IS NOT NULL) = (action = 'relabel')),
    reason TEXT NOT NULL,
    decided_at TEXT NOT NULL,  -- ISO 8601, UTC
    undone_at TEXT,
    released INTEGER NOT NULL DEFAULT 0  -- 1 if it came with a pack
);
CREATE INDEX decisions_key ON decisions (specimen_key);

CREATE TABLE recipes (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    marker TEXT NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    names TEXT NOT NULL,  -- JSON
    options TEXT NOT NULL DEFAULT '{}',  -- JSON
    synced_at TEXT
);

-- What a recipe last saw at its service, imported or not.
CREATE TABLE recipe_records (
    recipe_id INTEGER NOT NULL REFERENCES recipes (id) ON DELETE CASCADE,
    accession TEXT NOT NULL,
    stamp TEXT,
    PRIMARY KEY (recipe_id, accession)
) WITHOUT ROWID;

-- The manifest of the pack that this file is, or last pulled.
CREATE TABLE release (
    key TEXT PRIMARY KEY,
    value
);

-- What conspec works out from the tables above, at the end of every change.

CREATE TABLE standings (
    record_id INTEGER PRIMARY KEY,
    marker TEXT NOT NULL,
    contaminant INTEGER NOT NULL,
    taxon_id INTEGER NOT NULL,  -- after relabelling
    status TEXT NOT NULL,  -- counted, held, duplicate, excluded or withdrawn
    note TEXT,
    place TEXT,
    digest INTEGER NOT NULL  -- the record's share of the fingerprint
);
CREATE INDEX standings_taxon ON standings (taxon_id, marker, contaminant, status);
CREATE INDEX standings_aside ON standings (status) WHERE status != 'counted';

CREATE VIEW specimens AS
SELECT s.marker, s.record_id, r.accession, r.haplotype_id, s.taxon_id, s.place, s.contaminant
FROM standings s JOIN records r ON r.id = s.record_id
WHERE s.status = 'counted';

CREATE TABLE markers (
    name TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    tally TEXT NOT NULL  -- JSON: how many records have each status
);

-- Totals at and below each taxon, without the contaminant panel.
CREATE TABLE taxon_counts (
    taxon_id INTEGER NOT NULL,
    marker TEXT NOT NULL,
    species INTEGER NOT NULL,
    specimens INTEGER NOT NULL,
    records INTEGER NOT NULL,
    PRIMARY KEY (taxon_id, marker)
) WITHOUT ROWID;

CREATE TABLE depth (
    marker TEXT NOT NULL,
    species_id INTEGER NOT NULL,
    specimens INTEGER NOT NULL,
    haplotypes INTEGER NOT NULL,
    localities INTEGER NOT NULL,
    segregating_sites INTEGER,
    theta REAL,
    pi REAL,
    max_within REAL,
    nearest_id INTEGER,
    nearest_distance REAL,
    depth_level TEXT NOT NULL,
    grade TEXT,
    PRIMARY KEY (species_id, marker)
) WITHOUT ROWID;

-- Search indexes and calibrations: arrays, in parts.
CREATE TABLE derived (
    id INTEGER PRIMARY KEY,
    marker TEXT NOT NULL,
    kind TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    name TEXT NOT NULL,
    dtype TEXT NOT NULL,
    shape TEXT NOT NULL,
    start INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (marker, kind, name, start)
);

-- Rows changed since the last working-out. Triggers fill it, so no tool's edit goes unseen.
CREATE TABLE pending (
    kind TEXT NOT NULL,
    item
);

CREATE TRIGGER record_added AFTER INSERT ON records BEGIN
    INSERT INTO pending VALUES ('record', new.id);
END;
CREATE TRIGGER record_changed AFTER UPDATE ON records BEGIN
    INSERT INTO pending VALUES ('record', old.id), ('record', new.id);
    INSERT INTO pending VALUES ('key', old.specimen_key), ('old haplotype', old.haplotype_id);
END;
CREATE TRIGGER record_removed AFTER DELETE ON records BEGIN
    INSERT INTO pending VALUES ('record', old.id), ('removed from', old.marker);
    INSERT INTO pending VALUES ('key', old.specimen_key), ('old haplotype', old.haplotype_id);
END;
CREATE TRIGGER alias_added AFTER INSERT ON aliases BEGIN
    INSERT INTO pending VALUES ('record', new.record_id);
END;
CREATE TRIGGER alias_changed AFTER UPDATE ON aliases BEGIN
    INSERT INTO pending VALUES ('record', old.record_id), ('record', new.record_id), ('key', old.alias);
END;
CREATE TRIGGER alias_removed AFTER DELETE ON aliases BEGIN
    INSERT INTO pending VALUES ('record', old.record_id), ('key', old.alias);
END;
CREATE TRIGGER decision_added AFTER INSERT ON decisions BEGIN
    INSERT INTO pending VALUES ('key', new.specimen_key);
END;
CREATE TRIGGER decision_changed AFTER UPDATE ON decisions BEGIN
    INSERT INTO pending VALUES ('key', old.specimen_key), ('key', new.specimen_key);
END;
CREATE TRIGGER decision_removed AFTER DELETE ON decisions BEGIN
    INSERT INTO pending VALUES ('key', old.specimen_key);
END;
-- INSERT OR REPLACE fires no delete trigger, so a row that takes an old id counts as a change.
CREATE TRIGGER haplotype_added AFTER INSERT ON haplotypes
WHEN new.digest IS NULL OR new.id <= (SELECT seq FROM sqlite_sequence WHERE name = 'haplotypes') BEGIN
    INSERT INTO pending VALUES ('haplotype', new.id);
END;
CREATE TRIGGER haplotype_changed AFTER UPDATE ON haplotypes BEGIN
    INSERT INTO pending VALUES ('haplotype', old.id);
END;
CREATE TRIGGER haplotype_removed AFTER DELETE ON haplotypes BEGIN
    INSERT INTO pending VALUES ('haplotype', old.id);
END;
CREATE TRIGGER taxon_added AFTER INSERT ON taxa
WHEN new.id <= (SELECT seq FROM sqlite_sequence WHERE name = 'taxa') BEGIN
    INSERT INTO pending VALUES ('taxon', new.id);
END;
CREATE TRIGGER taxon_changed AFTER UPDATE OF id, parent_id, rank, name, genetic_code ON taxa BEGIN
    INSERT INTO pending VALUES ('taxon', old.id);
END;
CREATE TRIGGER taxon_removed AFTER DELETE ON taxa BEGIN
    INSERT INTO pending VALUES ('taxon', old.id);
END;
