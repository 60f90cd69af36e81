import json
from dataclasses import replace
from io import StringIO

import pytest
from Bio import Phylo, SeqIO

from assign.identify import Identifier
from assign.scan import parse_fragments, scan
from assign.settings import Settings
from assign.trees.export import write_trees
from refdb.errors import InputError
from refdb.markers import COI
from refdb.records import Query
from refdb.reference import Reference
from refdb.sequence import reverse_complement
from refdb.simulate.demo import demo_queries


@pytest.fixture(scope="module")
def identifier(demo_db):
    with Reference.open(demo_db) as reference:
        yield Identifier(reference, Settings(membership=False))


@pytest.fixture(scope="module")
def parents():
    by_name = {query.id.partition("_")[2]: query for query in demo_queries()}
    return by_name["well_sampled"], by_name["five_references"]


@pytest.fixture(scope="module")
def chimera(parents):
    main, other = (parent.sequence for parent in parents)
    return Query("mixed", main[:100] + other[100:250] + main[250:])


def test_no_ordinary_barcode_is_a_chimera(identifier):
    scans = [scan(identifier, query) for query in demo_queries()]
    assert not any(found.chimera for found in scans)
    assert all(bool(found.windows) != bool(found.problem) for found in scans)
    assert any(found.problem for found in scans)


@pytest.mark.parametrize("turned", [False, True])
def test_a_foreign_stretch_is_found_where_it_lies_in_the_query_as_given(identifier, parents, chimera, turned):
    query = replace(chimera, sequence=reverse_complement(chimera.sequence)) if turned else chimera
    start, end = (len(query.sequence) - 249, len(query.sequence) - 100) if turned else (101, 250)
    found = scan(identifier, query)
    names = [result.lineage["species"].taxon for result in identifier.identify_batch(parents)]
    assert [found.splice.outside, found.splice.inside] == names
    assert start <= found.splice.start < start + 30
    assert end - 30 < found.splice.end <= end
    assert (found.windows[0].start, found.windows[-1].end) == (1, len(query.sequence))
    assert {w.best for w in found.windows if start <= w.start and w.end <= end} == {names[1]}
    assert {w.best for w in found.windows if w.end < start or end < w.start} == {names[0]}


def test_fragments_are_ranges_or_primer_pairs(identifier, parents):
    sequence = parents[0].sequence
    fragments = parse_fragments("1-120; 600..900, 5–12,2000-2100, leray, g/h")
    found = scan(identifier, parents[0], fragments=fragments)
    assert [(w.start, w.end) for w in found.windows] == [(1, 120), (600, 658), (5, 12), (346, 658)]
    assert found.windows[0].p > 0.9
    assert found.windows[2].p is None
    assert found.windows[2].note
    primer = COI.primer("LCO1490").sequence
    [moved] = scan(identifier, Query("", primer + sequence), fragments=["Leray"]).windows
    [turned] = scan(identifier, Query("", reverse_complement(sequence)), fragments=["Leray"]).windows
    assert (moved.start, turned.start, turned.end) == (346 + len(primer), 1, 313)


@pytest.mark.parametrize("text", ["0-5", "9-3", "12", "1-2-3", "nonsense"])
def test_a_bad_fragment_is_named(text):
    with pytest.raises(InputError, match=text):
        parse_fragments(text)


def test_the_command(conspec, demo_db, chimera):
    fasta = f">{chimera.id}\n{chimera.sequence}\n>tiny\nACGT\n"
    done = conspec("scan", "-", "--db", demo_db, "--format", "json", stdin=fasta)
    mixed, tiny = json.loads(done.stdout)["results"]
    assert mixed["chimera"]
    assert "mixed is a likely chimera" in done.stderr
    assert "too short" in tiny["problem"]
    other = ("--taxon", mixed["splice"]["inside"], "--fragments", "110-240", "--engine", "mcmc")
    lines = conspec("scan", "-", "--db", demo_db, "--format", "tsv", *other, stdin=fasta).stdout.splitlines()
    row = dict(zip(*(line.split("\t") for line in lines[:2]), strict=True))
    assert float(row["p"]) > 0.9
    assert len(lines) == 3


@pytest.mark.parametrize("engine", ["place", "mcmc"])
def test_exported_files_agree_and_are_safe_whatever_the_id(identifier, parents, tmp_path, engine):
    query = Query("../a (b):c, 'é';" + "x" * 300, parents[0].sequence[:200])
    using = identifier.with_settings(Settings(membership=False, engine=engine))
    fasta, newick = write_trees(using, query, tmp_path / "trees")
    assert set((tmp_path / "trees").iterdir()) == {fasta, newick}
    records = SeqIO.to_dict(SeqIO.parse(fasta, "fasta"))
    assert str(next(iter(records.values())).seq) == query.sequence
    trees = list(Phylo.parse(StringIO(newick.read_text()), "newick"))
    assert (len(trees) > 1) == (engine == "mcmc")
    assert all(sorted(leaf.name for leaf in tree.get_terminals()) == sorted(records) for tree in trees)
    assert write_trees(using, Query("empty", ""), tmp_path) == []
