"""Small records and references for the store's tests."""

from random import Random

from refdb.depth import list_depth
from refdb.records import SourceRecord
from refdb.store.records import iter_records

MARKER = "gene"  # generic, so that any sequence passes
FLY = {
    "kingdom": "Animalia",
    "phylum": "Arthropoda",
    "class": "Insecta",
    "order": "Diptera",
    "family": "Aidae",
}
LEGUME = {"kingdom": "Eukaryota", "phylum": "Streptophyta", "order": "Fabales", "family": "Fabaceae"}
ROOT = "".join(Random(0).choices("ACGT", k=600))


def mutated(sequence, changes, seed):
    random, bases = Random(seed), list(sequence)
    for site in random.sample(range(len(bases)), changes):
        bases[site] = random.choice("ACGT".replace(bases[site], ""))
    return "".join(bases)


def sequence_of(name, individual=""):
    return mutated(mutated(ROOT, 20, name), 2, f"{name}{individual}")


def record(accession, name="Aus bus", sequence=None, above=FLY, **fields):
    lineage = {**above, "genus": name.split()[0], "species": name}
    return SourceRecord(accession, sequence or sequence_of(name, accession), lineage, name, **fields)


def herd(name, count, **fields):
    return [record(f"{name.split()[1]}{number}", name, **fields) for number in range(count)]


def write_fasta(path, records):
    titles = (",".join(f"{rank[0]}:{name}" for rank, name in each.lineage.items()) for each in records)
    lines = (
        f">{r.accession};tax={t.replace(' ', '_')};\n{r.sequence}\n"
        for r, t in zip(records, titles, strict=True)
    )
    path.write_text("".join(lines))
    return path


def depths(reference):
    return {depth.species: depth.specimens for depth in list_depth(reference)}


def statuses(reference):
    return {each.accession: each.status for each in iter_records(reference)}


def dump(reference):
    return [line for line in reference.sql.iterdump() if "_sqlite_migrations" not in line]
