"""The headings under which sheets, BOLD and Darwin Core give each field."""

import re
from collections.abc import Mapping, Sequence

from refdb.ranks import RANKS

# A field's headings, the best first, in lower case and without spaces or punctuation.
Columns = Mapping[str, Sequence[str]]

# What programs and people put in a cell that says nothing.
NO_VALUE = frozenset({"-", "?", "na", "n/a", "#n/a", "nan", "none", "null"})

_IDS = (
    *("id", "seqid", "featureid", "sampleid", "specimenid", "processid", "sequenceid", "sample", "specimen"),
    *("samplename", "samplecode", "specimencode", "samplenumber", "sampleno", "specimennumber", "specimenno"),
    *("otuid", "otu", "asvid", "asv", "sequencename", "seqname", "labid", "labcode", "query", "queryid"),
    *("recordid", "identifier", "occurrenceid", "code", "accession", "accessionnumber", "accessionno"),
    *("genbank", "genbankaccession", "catalognumber", "voucher", "voucherid"),
)
_NAMES = (
    *("identification", "scientificname", "taxon", "taxonname", "latinname", "binomial", "organism"),
    *("fieldidentification", "determination", "speciesidentification", "morphospecies", "name"),
)
_RANKS: Columns = {rank: (rank, f"{rank}name") for rank in RANKS} | {
    "domain": ("domain", "superkingdom"),
    "species": (
        "species",
        "speciesname",
        "specificepithet",
        "epithet",
        "speciesepithet",
        "genusspecies",
        "sp",
    ),
    "subspecies": ("subspecies", "subspeciesname", "infraspecificepithet"),
}
_PLACE: Columns = {
    "voucher": (
        *("voucher", "specimenvoucher", "voucherid", "vouchernumber", "voucherno", "vouchercode"),
        *("museumid", "catalognumber", "catalognum", "cataloguenumber"),
    ),
    "country": ("country", "countryocean", "geolocname"),
    "locality": ("locality", "exactsite", "site", "location", "place", "collectionsite", "sitename"),
    "latitude": ("latitude",),
    "longitude": ("longitude",),
    "position": ("coord", "coordinates", "coords", "latlon", "latlong", "gps"),
    "genbank": ("insdcacs", "gbacs", "genbankaccession", "genbank", "ncbiaccession", "accession"),
    "bold": ("processid", "bold", "boldid", "boldprocessid"),
}
_TAXON: Columns = {
    **_RANKS,
    "name": _NAMES,
    "qualifier": ("identificationqualifier", "qualifier"),
    "lineage": ("lineage", "taxonomy", "classification"),
    "taxid": ("taxid", "ncbitaxid", "ncbitaxonomyid"),
}

SEQUENCE_HEADINGS = (
    *(
        "sequence",
        "nuc",
        "nucraw",
        "nucleotides",
        "seq",
        "dnasequence",
        "barcodesequence",
        "consensussequence",
    ),
    *("nucleotidesequence", "coisequence", "trnlsequence", "consensus", "dna", "barcode", "coi", "trnl"),
)
RECORDS: Columns = {
    "id": _IDS,
    "sequence": SEQUENCE_HEADINGS,
    "marker": ("markercode", "marker", "targetgene", "gene", "locus"),
    **_TAXON,
    **_PLACE,
}
BOLD: Columns = {
    **{field: RECORDS[field] for field in (*RANKS, "sequence", "marker", *_PLACE)},
    "id": ("processid",),
    "name": ("identification",),
    "sample": ("sampleid",),
    "province": ("provincestate", "province"),
    "region": ("region",),
    "sector": ("sector",),
}
SPECIMENS: Columns = {"id": _IDS, **_PLACE}
TAXONOMY: Columns = {"id": _IDS, **_TAXON}
QUERIES: Columns = {"id": ["query", *_IDS, "name"], "sequence": SEQUENCE_HEADINGS}
CHECKLIST: Columns = {
    "genus": _RANKS["genus"],
    "species": _RANKS["species"],
    "name": [*_NAMES, "specieslist", "taxa"],
}
CLAIMS: Columns = {
    **CHECKLIST,
    "id": ["query", "queryid", *_IDS],
    "name": ["claim", "claimedspecies", *_NAMES, "fieldid"],
}
_ANGLE_HEADING = re.compile(
    "(?:gps|decimal|dec|dd|site)?(?:(?P<latitude>lat|latitude)|lon|long|lng|longitude)"
    "(?:[nsew]|north|south|east|west|dd|dms|dec|decimal|deg|degrees|wgs84)*"
)


def heading_key(heading: str) -> str:
    """`Sample ID`, `sample_id` and `Sample.ID` are one heading, and a unit in brackets is no part of it."""
    key = re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[^a-z0-9]", "", heading[:200].lower())
    angle = _ANGLE_HEADING.fullmatch(key)
    return key if angle is None else "latitude" if angle["latitude"] else "longitude"


def negative_hemisphere(heading: str) -> str:
    """`S` or `W` if the heading puts its whole column there, as `Longitude (°W)` does, else nothing."""
    words = set(re.findall("[a-z]+", heading.lower()))
    if words & {"n", "e", "north", "east"} or "-" in heading.partition("(")[2] or "negative" in words:
        return ""  # `Latitude (N/S)` and `Latitude (S negative)` say how values are written
    return "S" if words & {"s", "south"} else "W" if words & {"w", "west"} else ""


def find_columns(headings: Sequence[str], columns: Columns) -> dict[str, int]:
    """The position of each field that has a column."""
    position = {heading_key(heading): at for at, heading in reversed(list(enumerate(headings)))}
    found = {field: [position[key] for key in keys if key in position] for field, keys in columns.items()}
    return {field: positions[0] for field, positions in found.items() if positions}
