"""The genetic codes that COI is read under, by their NCBI numbers."""

from collections.abc import Iterable

# With no code known, only the codons that stop nearly every mitochondrial code count.
_USUAL_STOPS = ("TAA", "TAG")
_OTHER_STOPS: dict[int, tuple[str, ...]] = {
    **dict.fromkeys((1, 11, 12, 26), ("TAA", "TAG", "TGA")),
    **dict.fromkeys((6, 29, 30), ("TGA",)),
    **dict.fromkeys((14, 33), ("TAG",)),
    **dict.fromkeys((15, 16, 32), ("TAA", "TGA")),
    **dict.fromkeys((27, 28, 31), ()),  # their stop codons also code for amino acids
    2: ("TAA", "TAG", "AGA", "AGG"),
    22: ("TCA", "TAA", "TGA"),
    23: ("TTA", "TAA", "TAG", "TGA"),
}

# The first group that a lineage holds decides. Phyla come before classes and genera, whose names may
# be homonyms: Ctenophora is also a crane fly, Vertebrata a red alga and Bacteria a stick insect.
_GROUPS = (
    (14, "Radopholus"),
    (21, "Trematoda"),
    (24, "Rhabdopleuridae"),
    (33, "Cephalodiscidae"),
    (5, "Arthropoda Insecta Arachnida Mollusca Nematoda Annelida Leptocardii Tardigrada Rotifera Bryozoa"),
    (9, "Echinodermata Platyhelminthes"),
    (4, "Cnidaria Ctenophora Porifera Placozoa Rhodophyta Fungi Ascomycota Basidiomycota"),
    (1, "Streptophyta Embryophyta Tracheophyta Magnoliophyta"),
    (13, "Tunicata Urochordata Ascidiacea Thaliacea Appendicularia"),
    (2, "Vertebrata Mammalia Aves Reptilia Lepidosauria Squamata Testudines Crocodylia Amphibia"),
    (2, "Actinopteri Actinopterygii Teleostei Chondrichthyes Elasmobranchii Holocephali Sarcopterygii"),
    (2, "Cladistia Myxini Hyperoartia Petromyzonti"),
    (11, "Bacteria Pseudomonadota Proteobacteria Alphaproteobacteria Rickettsiales Wolbachia"),
)
_PRECEDENCE = {name: (place, code) for place, (code, names) in enumerate(_GROUPS) for name in names.split()}


def genetic_code(lineage_names: Iterable[str]) -> int | None:
    """The usual code of the group that a lineage belongs to, for want of one from the record or NCBI."""
    known = [_PRECEDENCE[name] for name in lineage_names if name in _PRECEDENCE]
    return min(known)[1] if known else None


def stop_codons(code: int | None) -> tuple[str, ...]:
    return _OTHER_STOPS.get(code or 0, _USUAL_STOPS)
