import csv
import io
import json
import subprocess
import sys

import pytest

from refdb.depth import collect_list, count_depth, depth_histogram, depth_level, gap_histogram, list_depth
from refdb.reference import Reference
from tests.store.building import MARKER, herd, record, write_fasta


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout), delimiter="\t"))


def test_import_lists_what_it_left_out(conspec, tmp_path):
    fasta = write_fasta(tmp_path / "in.fasta", [*herd("Aus bus", 3), record("short", sequence="ACGT")])
    result = conspec("import", fasta, "--marker", MARKER, "--local", "--format", "tsv")
    assert "4 read, 3 added, 1 skipped" in result.stderr
    assert [(row["outcome"], row["accession"]) for row in rows(result)] == [("skipped", "short")]
    assert json.loads(conspec("info", "--format", "json").stdout)["results"][0]["sources"] == {"local": 3}


@pytest.mark.parametrize(
    ("content", "marker", "cause"),
    [
        ("", "COI", "empty"),
        (">a;tax=s:Aus_bus;\nMKLFEEQPLLIE\n", "COI", "protein"),
        (f">a;tax=s:Aus_bus;\n{record('a').sequence}\n", "COI", "wrong marker"),
        (f">a;tax=s:Aus_bus;\n{record('a').sequence}\n", None, "--marker"),
        (None, "COI", "no such file"),
    ],
    ids=["empty", "protein", "wrong marker", "no marker", "missing"],
)
def test_a_failed_first_import_says_why_and_leaves_no_file(conspec, tmp_path, content, marker, cause):
    if content is not None:
        (tmp_path / "in.fasta").write_text(content)
    options = ["--marker", marker] if marker else []
    result = conspec("import", tmp_path / "in.fasta", *options, "--db", tmp_path / "new.db", status=1)
    (line,) = result.stderr.splitlines()
    assert "in.fasta" in line and cause in line
    assert list(tmp_path.glob("new.db*")) == []


def test_depth_sorts_and_filters(conspec, stocked):
    def species(*options):
        return [
            row["species"] for row in rows(conspec("depth", *options, "--db", stocked, "--format", "tsv"))
        ]

    table = rows(conspec("depth", "--db", stocked, "--format", "tsv"))
    assert list(table[0])[:5] == ["species", "marker", "specimens", "haplotypes", "depth_level"]
    assert [(row["depth_level"], row["grade"], row["collect"]) for row in table] == [
        ("adequate", "A", "0"),
        ("low_power", "B", "6"),
        ("too_few", "D", "9"),
    ]
    first = table[0]
    assert float(first["gap"]) == pytest.approx(
        float(first["nearest_distance"]) - float(first["max_within"]), abs=1e-6
    )
    assert species("aus", "--sort", "specimens") == ["Aus cus", "Aus bus"]
    assert species("Aus", "cus") == species("--level", "low_power") == ["Aus cus"]
    assert species("--grade", "a,D", "--sort", "-species") == ["Dus eus", "Aus bus"]
    assert species("--min-specimens", "2", "--limit", "1", "--marker", "GENE") == ["Aus bus"]
    assert species("--max-gap", "0") == []
    assert "did you mean Aus cus" in conspec("depth", "Aus_cuss", "--db", stocked, status=1).stderr
    assert "its markers: gene" in conspec("depth", "--marker", "coi", "--db", stocked, status=1).stderr


def test_depth_for_the_app(stocked):
    assert [depth_level(n) for n in (0, 2, 3, 9, 10)] == ["too_few"] * 2 + ["low_power"] * 2 + ["adequate"]
    with Reference.open(stocked) as reference:
        assert [each.advice for each in collect_list(reference)] == ["collect 6 more", "collect 9 more"]
        assert [each.species for each in list_depth(reference, limit=1, offset=1)] == ["Aus cus"]
        assert {label: n for label, n in depth_histogram(reference) if n} == {"1": 1, "3-4": 1, "10-19": 1}
        assert sum(each.species for each in gap_histogram(reference)) == count_depth(reference) == 3


def test_curate(conspec, stocked):
    conspec("curate", "exclude", "bus0", "bus1", "--reason", "=poor traces", "--db", stocked)
    conspec("curate", "relabel", "bus2", "Aus cus", "--reason", "dissected", "--db", stocked)
    conspec("curate", "restore", "bus1", "--db", stocked)
    assert "relabel bus2" in conspec("curate", "undo", "3", "--db", stocked).stdout
    log = rows(conspec("curate", "log", "--db", stocked, "--format", "tsv"))
    assert [row["state"].split()[0] for row in log] == ["in", "superseded", "undone", "in"]
    excluded = rows(conspec("curate", "list", "--status", "excluded", "--db", stocked, "--format", "tsv"))
    assert [row["accession"] for row in excluded] == ["bus0"]
    assert "1 excluded" in conspec("info", "--check", "--db", stocked).stdout


def test_info_checks_a_pack_and_names_its_release(conspec, stocked, tmp_path):
    pack = tmp_path / "alps.conspec"
    conspec("pack", pack, "--db", stocked)
    assert "alps (version" in conspec("info", "--check", "--db", pack).stdout
    pack.write_bytes(pack.read_bytes().replace(b"Dus eus", b"Dus fus"))
    assert "damaged" in conspec("info", "--check", "--db", pack, status=1).stderr


def test_info_and_depth_load_no_kernels(stocked):
    code = f"""import sys
from tui.cli import cli
for name in "info", "depth":
    cli([name, "--db", {str(stocked)!r}], standalone_mode=False)
sys.exit("numba" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode == 0
