"""`conspec membership` and the Tester, on a small reference."""

import csv
import io
import json
import math

import pytest

from assign.membership.learned import PriorLearner
from assign.membership.result import COLUMNS
from assign.membership.tester import Tester
from assign.settings import Settings
from refdb.ingest import import_records
from refdb.markers import COI
from refdb.records import SourceRecord
from refdb.reference import Reference
from refdb.sequence import reverse_complement
from refdb.simulate.demo import demo_queries

FAR = range(100, 600, 20)


def fasta(path, **sequences):
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in sequences.items()))
    return path


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout), delimiter="\t"))


def make_reference(path, species):
    records = [
        SourceRecord(f"R{i}x{j}", sequence, {"genus": name.split()[0], "species": name})
        for i, (name, sequences) in enumerate(species.items())
        for j, sequence in enumerate(sequences)
    ]
    with Reference.open(path, create=True) as reference:
        import_records(reference, records, "gene")
    return path


@pytest.fixture(scope="module")
def db(tmp_path_factory, variant):
    species = {
        "Aus bus": [variant(i % 3) for i in range(12)],
        "Aus cus": [variant(*FAR, i) for i in range(4)],
        "Aus dus": [variant(*range(5, 650, 13))],
    }
    return make_reference(tmp_path_factory.mktemp("membership") / "reference.db", species)


@pytest.fixture
def queries(tmp_path, variant):
    near = variant(1, 50, 60)
    sequences = {"own": variant(1), "near": near, "turned": reverse_complement(near), "far": variant(*FAR)}
    return fasta(tmp_path / "queries.fasta", **sequences, empty="")


def test_each_query_gets_a_row_whatever_its_strand_or_the_threads(conspec, db, queries):
    arguments = ("membership", queries, "--db", db, "--species", "aus_bus", "--format", "tsv")
    result = conspec(*arguments, "--threads", 1)
    own, near, turned, far, empty = rows_of(result)
    assert tuple(own) == COLUMNS
    assert (own["species"], own["depth"], own["membership"]) == ("Aus bus", "12", "not_rejected")
    assert near | {"query": ""} == turned | {"query": ""} and float(near["statistic"]) > 0
    assert far["membership"] == "rejected"
    assert empty["membership"] == "untestable" and empty["warnings"].startswith("unusable")
    assert conspec(*arguments, "--threads", 4).stdout == result.stdout


@pytest.mark.parametrize("format_name", ["table", "tsv", "csv", "json"])
def test_the_depth_warning_shows_in_every_format_and_on_standard_error(conspec, db, queries, format_name):
    result = conspec("membership", queries, "--db", db, "--species", "Aus cus", "--format", format_name)
    assert result.stdout.count("low_power: With 4") == 5
    assert result.stderr.count("Aus cus: low_power") == 1


def test_json_holds_the_estimates_the_curve_and_the_power(conspec, db, queries):
    result = conspec(
        "membership", queries, "--db", db, "--species", "Aus bus", "--format", "json", "--seed", 7
    )
    document = json.loads(result.stdout)
    assert document["seed"] == 7 and document["reference"]["fingerprint"]
    far = document["results"][3]
    assert far["power"] == {"species": "Aus cus", "tested": 4, "rejected": 4, "share": 1}
    assert far["estimates"]["split_time"] > 5 and far["estimates"]["monte_carlo_error"] > 0
    assert far["curve"][0] == {"split_time": 0, "likelihood": pytest.approx(math.exp(-far["statistic"] / 2))}


def test_claims_go_on_past_unknown_species_and_missing_queries(conspec, db, queries, tmp_path):
    sheet = tmp_path / "claims.csv"
    sheet.write_text("query,species\nFAR ,Aus cus\nown,Aus buss\nnear,Aus dus\nlost,Aus bus\n")
    result = conspec("membership", queries, "--db", db, "--claims", sheet, "--format", "tsv")
    rows = rows_of(result)
    assert [(row["query"], row["species"], row["membership"]) for row in rows] == [
        ("own", "Aus buss", "untestable"),
        ("near", "Aus dus", "untestable"),
        ("far", "Aus cus", "not_rejected"),
        ("lost", "Aus bus", "untestable"),
    ]
    assert "did you mean Aus bus" in rows[0]["warnings"] and "claims.csv" in result.stderr
    assert "turned, empty" in result.stderr


def test_against_a_file_needs_no_database(conspec, db, queries, tmp_path, variant):
    members = {f"m{i}": variant(i % 3) for i in range(12)}
    members["m0"] = reverse_complement(members["m0"])
    file = fasta(tmp_path / "Aus_bus.fasta", **members, failed="NNNN")
    result = conspec("membership", queries, "--against", file, "--format", "tsv")
    stored = conspec("membership", queries, "--db", db, "--species", "Aus bus", "--format", "tsv")
    assert rows_of(result)[:4] == rows_of(stored)[:4]
    assert "left out failed" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("--species", "Aus buss"), 1, "did you mean Aus bus"),
        (("--species", "Aus"), 1, "genus"),
        ((), 2, "Give one of"),
        (("--species", "Aus bus", "--claims", "sheet.csv"), 2, "Give one of"),
        (("--claims", "sheet.csv"), 1, 'no query is called "other"'),
        (("--claims", "absent.csv"), 1, "absent.csv"),
        (("--against", "failed.fasta"), 1, "failed.fasta: holds no usable sequence"),
        (("--against", "queries.fasta", "--prior", "learned"), 1, "needs a reference"),
        (("--species", "Aus bus", "--alpha", "nan"), 2, "--alpha"),
    ],
)
def test_bad_input_gets_one_line(conspec, db, queries, tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sheet.csv").write_text("query,species\nother,Aus bus\n")
    fasta(tmp_path / "failed.fasta", failed="NNNN")
    result = conspec("membership", queries, "--db", db, *arguments, status=status)
    assert message in result.stderr.splitlines()[-1] and not result.stdout


def test_excluded_records_and_given_specimens_set_the_depth(db, variant):
    with Reference.open(db) as reference:
        species = reference.find_taxon("Aus bus").id
        specimens = reference.specimens_of(species, "gene")
        excluded = frozenset(specimen.record_id for specimen in specimens[3:])
        fewer = Tester(reference, Settings(), excluded).test_oriented("q", variant(*FAR), "gene", species)
        given = Tester(reference).test_specimens("q", variant(*FAR), "gene", species, specimens[:3])
    assert fewer == given and (fewer.depth, fewer.depth_level) == (3, "low_power")


def test_the_learned_prior_follows_the_nearest_relatives(tmp_path, variant):
    def genus(name, differences):
        for number in range(32):
            own = range(number * 20, number * 20 + 12)
            yield (
                f"{name} sp{'abcdefgh'[number // 8]}{'abcdefgh'[number % 8]}us",
                [
                    variant(*own),
                    variant(*own, *range(19, 19 + 20 * differences, 20)),
                ],
            )

    path = make_reference(tmp_path / "reference.db", dict((*genus("Uniformus", 1), *genus("Varius", 9))))
    with Reference.open(path) as reference:
        uniform, varied = (
            PriorLearner(reference).prior_for("gene", reference.find_taxon(f"{name} spaaus").id)
            for name in ("Uniformus", "Varius")
        )
    assert (uniform.relatives, uniform.group, varied.group) == (31, "Uniformus", "Varius")
    assert 0.5 < 658 * math.exp(uniform.centre) < 1.5 and 6 < 658 * math.exp(varied.centre) < 12


def test_primers_left_on_give_the_same_statistic(demo_db):
    queries = {query.id.partition("_")[2]: query for query in demo_queries()}
    with Reference.open(demo_db) as reference:
        tester = Tester(reference)
        species = reference.sql.execute(
            "SELECT species_id FROM depth WHERE marker = ? AND specimens = 5", [COI.name]
        ).fetchone()[0]
        clean, primed = (tester.test(queries[name], species) for name in ("well_sampled", "primers_left_on"))
    assert clean.statistic == primed.statistic > 0
    assert "primers_trimmed" in [warning.code for warning in primed.warnings]
