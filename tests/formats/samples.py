"""Small invented files in every format, for the tests and as the fuzzer's seeds."""

import io
import json
import random
import struct
import tarfile
import zipfile


def dna(length, seed=1):
    return "".join(random.Random(seed).choices("ACGT", k=length))


BASES = dna(60)
LINEAGE = {
    "kingdom": "Metazoa",
    "phylum": "Arthropoda",
    "class": "Insecta",
    "order": "Diptera",
    "family": "Aidae",
    "genus": "Aus",
    "species": "Aus bus",
}
_PATH = ";".join(LINEAGE.values())

GENBANK = f"""\
LOCUS       AB000001                  60 bp    DNA     linear   INV 01-JAN-2020
DEFINITION  Aus bus cytochrome oxidase subunit I (COI) gene, partial cds;
            mitochondrial.
ACCESSION   AB000001
VERSION     AB000001.2
SOURCE      mitochondrion Aus bus
  ORGANISM  Aus bus
            Eukaryota; Metazoa; Ecdysozoa; Arthropoda; Hexapoda; Insecta;
            Neoptera; Diptera; Aoidea; Aidae; Ainae; Aus.
FEATURES             Location/Qualifiers
     source          1..60
                     /organism="Aus bus"
                     /organelle="mitochondrion"
                     /specimen_voucher="MUS:7"
                     /db_xref="BOLD:ABCD001-20.COI-5P"
                     /db_xref="taxon:92"
                     /geo_loc_name="Peru: Loreto, upper
                     river"
                     /lat_lon="3.5 S 73.25 W"
     CDS             <1..>60
                     /transl_table=5
ORIGIN
        1 {BASES[:30].lower()} {BASES[30:].lower()}
//
"""
EMBL = f"""\
ID   AB000001; SV 2; linear; genomic DNA; STD; INV; 60 BP.
AC   AB000001;
OS   Aus bus (a fly)
OC   Eukaryota; Metazoa; Arthropoda; Insecta; Diptera;
OC   Aidae; Aus.
FT   source          1..60
FT                   /organism="Aus bus"
FT                   /country="Peru"
SQ   Sequence 60 BP;
     {BASES.lower()}        60
//
"""
BOLD_DOCUMENT = {
    "processid": "ABCD001-20",
    "taxid": 555,
    **LINEAGE,
    "subspecies": None,
    "notes": "",
    "coord": [-3.5, -73.25],
    "country/ocean": "Peru",
    "insdc_acs": "AB000001",
    "marker_code": "COI-5P",
    "nuc": f"--{BASES}",
    "sequence_run_site": "lab",
}
BOLD_HEADER = "\t".join(BOLD_DOCUMENT)


def bold_row(**changes):
    return "\t".join(map(str, (BOLD_DOCUMENT | changes).values()))


# Each holds one record of `Aus bus` with its whole lineage.
REFERENCES = {
    "sintax": f">X1;tax=k:Metazoa,p:Arthropoda,c:Insecta,o:Diptera,f:Aidae,g:Aus,s:Aus_bus;\n{BASES}\n",
    "dada2": f">{_PATH};\n{BASES}\n",
    "coinr_fasta": f">X1_1 92;{_PATH}\n{BASES}\n",
    "midori_raw": ">X1.1.<1.>658\troot_1;domain_Eukaryota_2759;kingdom_Metazoa_3;phylum_Arthropoda_4;"
    f"class_Insecta_5;order_Diptera_6;family_Aidae_7;genus_Aus_91;species_Aus bus_92\n{BASES}\n",
    "midori_unranked": ">X1.1.<1.>658###root_1;Eukaryota_2759;Metazoa_3;Arthropoda_4;Insecta_5;Neoptera_8;"
    f"Diptera_6;Aidae_7;Aus_91;Aus bus_92\n{BASES}\n",
    "bold_package_fasta": ">ABCD001-20|COI-5P|Peru|Metazoa,Arthropoda,Insecta,Diptera,Aidae,None,Aus,Aus bus,"
    f"None\n{BASES}\n",
    "genbank": GENBANK,
    "embl": EMBL,
    "bold_table": f"{BOLD_HEADER}\n{bold_row()}\n",
    "bold_lines": json.dumps(BOLD_DOCUMENT) + "\n",
    "bold_document": json.dumps([BOLD_DOCUMENT], indent=2),
    "crabs": "\t".join(["X1", "Aus bus", "92", *LINEAGE.values(), BASES]) + "\n",
    "lab_sheet": f"Sample ID,{','.join(LINEAGE)},Sequence\nX1,{','.join(LINEAGE.values())},{BASES}\n",
}
NAMED_TITLES = (
    f">X1 Aus bus voucher 7\n{BASES}\n>ABCD001-20|Aus bus|COI-5P|AB000001\n{BASES}\n"
    f'>X2 {{"taxid":"taxon:92 [Aus bus]@species"}}\n{BASES}\n>X3 taxid=92; species_name=Aus bus; x\n{BASES}\n'
    f">X4 [organism=Aus bus] [lat_lon=1 N 2 E]\n{BASES}\n"
)
FASTQ = f"@r1 run=1\n{BASES}\n+\n@{'I' * 59}\n@r2\n{BASES}\n+r2\n{'I' * 60}\n"
CLAIMS = 'query,species\nq1,Aus bus\n"q,2",Aus_cus\n'
SPECIMENS = "id;country;latitude;longitude;voucher\nX1;Peru;-3,5;73°15'W;MUS:7\n"
QIIME_TAXONOMY = "Feature ID\tTaxon\nX1\tk__Metazoa; p__Arthropoda; o__; f__Aidae; g__Aus; s__bus\n"
COINR_TAXONOMY = """\
tax_id\tparent_tax_id\trank\tname_txt\told_tax_id\ttaxlevel\tsynonyms
1\t1\tno rank\troot\t\t0\t
7\t1\tfamily\tAidae\t\t6\t
91\t7\tgenus\tAus\t90\t7\t
-17\t91\tspecies\tAus localis\t\t8\tAus domesticus
"""


def taxdump(top_rank="domain"):
    """A fly and a plant whose genera are both `Aus`, with a synonym, a merge and a deletion."""
    nodes = [
        *((1, 1, "no rank", "root", 0), (2759, 1, top_rank, "Eukaryota", 1)),
        *((3, 2759, "kingdom", "Metazoa", 5), (4, 3, "phylum", "Arthropoda", 5)),
        *((5, 4, "class", "Insecta", 5), (6, 5, "order", "Diptera", 5), (7, 6, "family", "Aidae", 5)),
        *((91, 7, "genus", "Aus", 5), (92, 91, "species", "Aus bus", 5)),
        *((20, 2759, "kingdom", "Viridiplantae", 1), (21, 20, "family", "Aaceae", 1)),
        (22, 21, "genus", "Aus", 1),
    ]
    names = [(node[0], node[3], "", "scientific name") for node in nodes] + [(92, "Xus bus", "", "synonym")]
    tables = {
        "nodes.dmp": [(*node[:3], "", 0, 0, 1, 0, node[4], 0, 0, 0, "") for node in nodes],
        "names.dmp": names,
        "merged.dmp": [(88, 92)],
        "delnodes.dmp": [(77,)],
    }
    return {
        name: "".join("\t|\t".join(map(str, row)) + "\t|\n" for row in rows) for name, rows in tables.items()
    }


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(_bytes(content))
            archive.addfile(member, io.BytesIO(_bytes(content)))
    return buffer.getvalue()


def workbook(*sheets):
    from openpyxl import Workbook

    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def trace(bases, qualities=50):
    """An ABIF file with base calls and scores only."""
    scores = bytes([qualities] * len(bases) if isinstance(qualities, int) else qualities)
    entry, start = struct.Struct(">4sI2H4I"), 128
    directory = entry.pack(b"PBAS", 2, 2, 1, len(bases), len(bases), start, 0)
    directory += entry.pack(b"PCON", 2, 2, 1, len(scores), len(scores), start + len(bases), 0)
    root = entry.pack(b"tdir", 1, 1023, entry.size, 2, len(directory), start + len(bases) + len(scores), 0)
    return (b"ABIF\0\x65" + root).ljust(start, b"\0") + bases.encode() + scores + directory
