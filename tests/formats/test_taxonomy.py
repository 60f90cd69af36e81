import pytest

from refdb.errors import InputError
from refdb.formats import read_records
from refdb.formats.taxdump import Taxdump
from refdb.formats.taxonomy import resolve
from refdb.records import SourceRecord
from tests.formats import samples
from tests.formats.samples import BASES, LINEAGE


@pytest.fixture(params=["folder", "tar", "zip"])
def taxdump(request, file):
    files = samples.taxdump("superkingdom" if request.param == "tar" else "domain")
    if request.param == "folder":
        return Taxdump([file(text, f"dump/{name}") for name, text in files.items()].pop().parent)
    return Taxdump(file(samples.tarred(files) if request.param == "tar" else samples.zipped(files)))


def test_lookups(taxdump):
    entry = taxdump.by_taxid(88)
    assert (entry.taxid, entry.lineage, entry.genetic_code) == (92, LINEAGE, 5)
    assert entry.synonyms == {"species": ("Xus bus",)}
    assert taxdump.by_name("xus BUS") == [entry]
    assert [found.taxid for found in taxdump.by_name("Aus")] == [22, 91]
    assert [taxdump.is_deleted(taxid) for taxid in (77, 88, 12345)] == [True, False, False]


def test_records_are_resolved_by_taxid_or_name(taxdump):
    def resolved(lineage, taxid=None):
        return resolve(SourceRecord("X1", BASES, lineage, ncbi_taxid=taxid), taxdump)

    assert resolved({}, 88).ncbi_taxid == 92
    assert "deleted" in resolved(LINEAGE, 77).reason
    assert "not in the taxonomy" in resolved({}, 12345).reason
    assert resolved({"genus": "Xus", "species": "Xus bus"}).lineage == LINEAGE
    local = resolved({"family": "Aidae", "genus": "Aus", "species": "Aus localis"})
    assert (local.lineage, local.ncbi_taxid) == (LINEAGE | {"species": "Aus localis"}, None)
    homonym = {"genus": "Aus", "species": "Aus localis"}
    assert resolved(homonym).lineage == homonym
    plant = {"kingdom": "Plantae", "genus": "Aus", "species": "Aus bus"}
    assert "Aidae" not in resolved(plant).lineage.values()


@pytest.mark.parametrize(
    "table",
    [
        samples.QIIME_TAXONOMY,
        samples.QIIME_TAXONOMY.partition("\n")[2],
        samples.QIIME_TAXONOMY.replace("Taxon\n", "Taxon\n#q2:types\tcategorical\n"),
        "X1\tk__Metazoa_3;p__Arthropoda_4;o__order_Aidae_7;f__Aidae_7;g__Aus_91;s__Aus bus_92\n",
        "id,kingdom,phylum,order,family,genus,species\nX1,Metazoa,Arthropoda,NA,Aidae,Aus,bus\n",
        samples.zipped({"u/metadata.yaml": "uuid: u", "u/data/taxonomy.tsv": samples.QIIME_TAXONOMY}),
    ],
)
def test_lineages_by_id(file, table):
    named, unnamed = read_records(file(f">X1\n{BASES}\n>X2\n{BASES}\n"), taxonomy=file(table, "names"))
    assert named.lineage == {rank: LINEAGE[rank] for rank in LINEAGE if rank not in ("class", "order")}
    assert "not in the taxonomy table" in unnamed.reason


def test_an_id_with_two_lineages_is_not_guessed(file):
    table = file(samples.QIIME_TAXONOMY + "X1\tg__Cus\n", "names")
    (record,) = read_records(file(f">X1\n{BASES}\n"), taxonomy=table)
    assert "two different lineages" in record.reason


def test_coinr(file):
    sequences = file(f"seqID\ttaxID\tsequence\nX1\t-17\t{BASES}\nX2\t90\t{BASES}\n")
    own, merged = read_records(sequences, taxonomy=file(samples.COINR_TAXONOMY, "names"))
    assert (own.lineage["species"], own.ncbi_taxid) == ("Aus localis", None)
    assert (merged.lineage, merged.ncbi_taxid) == ({"family": "Aidae", "genus": "Aus"}, 91)
    assert "--taxonomy" in next(read_records(sequences)).reason


def test_damage_is_named(file):
    files = samples.taxdump()
    with pytest.raises(InputError, match=r"nodes\.dmp, line 13"):
        Taxdump(file(samples.tarred(files | {"nodes.dmp": files["nodes.dmp"] + "x\n"})))
    with pytest.raises(InputError, match=r"no names\.dmp"):
        Taxdump(file(samples.tarred({"nodes.dmp": files["nodes.dmp"]})))
