"""Tell the rank of a name above genus, and a phylum's kingdom, where a source does not say."""

DOMAINS = frozenset({"Eukaryota", "Eukarya", "Bacteria", "Archaea", "Viruses"})
ANIMALS, PLANTS = "Animalia", "Plantae"

_PHYLA = {
    ANIMALS: """
        Acanthocephala Annelida Arthropoda Brachiopoda Bryozoa Chaetognatha Chordata Cnidaria Ctenophora
        Echinodermata Gastrotricha Hemichordata Kinorhyncha Mollusca Nematoda Nematomorpha Nemertea
        Onychophora Placozoa Platyhelminthes Porifera Priapulida Rotifera Tardigrada Xenacoelomorpha""",
    PLANTS: """
        Anthocerotophyta Bryophyta Charophyta Chlorophyta Cycadophyta Lycopodiophyta Magnoliophyta
        Marchantiophyta Pinophyta Pteridophyta Streptophyta Tracheophyta""",
    "Fungi": "Ascomycota Basidiomycota Chytridiomycota Glomeromycota Mucoromycota Zygomycota",
}
KINGDOM_OF_PHYLUM = {phylum: kingdom for kingdom, phyla in _PHYLA.items() for phylum in phyla.split()}

# Names whose ending does not show their rank. A rank that is missed leaves a gap, which does no harm.
_NAMES = {
    "kingdom": "Animalia Metazoa Plantae Viridiplantae Fungi Chromista Protista Protozoa",
    "phylum": " ".join(KINGDOM_OF_PHYLUM)
    + " Apicomplexa Bacillariophyta Ciliophora Cyanobacteriota Pseudomonadota Rhodophyta",
    "class": """
        Actinopteri Actinopterygii Alphaproteobacteria Amphibia Anthozoa Arachnida Ascidiacea Asteroidea Aves
        Bivalvia Branchiopoda Cephalopoda Cestoda Chilopoda Chondrichthyes Chromadorea Clitellata Collembola
        Crinoidea Demospongiae Diplopoda Echinoidea Enoplea Eutardigrada Gammaproteobacteria Gastropoda
        Hexanauplia Holothuroidea Hydrozoa Insecta Lepidosauria Malacostraca Mammalia Monogenea Ophiuroidea
        Ostracoda Polychaeta Polyplacophora Pycnogonida Reptilia Scyphozoa Thecostraca Trematoda""",
    "order": """
        Amphipoda Anura Araneae Archaeognatha Artiodactyla Blattodea Calanoida Carnivora Caudata Chiroptera
        Coleoptera Crocodylia Cyclopoida Decapoda Dermaptera Didelphimorphia Diplostraca Diprotodontia Diptera
        Embioptera Entomobryomorpha Ephemeroptera Eulipotyphla Euphausiacea Harpacticoida Hemiptera
        Hymenoptera Isopoda Ixodida Lagomorpha Lepidoptera Littorinimorpha Mantodea Mecoptera Megaloptera
        Mesostigmata Neogastropoda Neuroptera Nudibranchia Odonata Opiliones Orthoptera Perissodactyla
        Phasmatodea Plecoptera Poduromorpha Primates Pseudoscorpiones Psocodea Raphidioptera Rhabditida
        Rodentia Scleractinia Scorpiones Siphonaptera Squamata Strepsiptera Stylommatophora Symphypleona
        Testudines Thysanoptera Trichoptera Zygentoma""",
}
_RANK_OF = {name: rank for rank, names in _NAMES.items() for name in names.split()}
_RANK_BY_ENDING = {
    "phylum": ("mycota",),
    "class": ("opsida", "phyceae", "mycetes"),
    "order": ("ales", "iformes"),
    "family": ("idae", "aceae"),
}
_BETWEEN_RANKS = ("oidea", "oideae", "inae", "ini")


def evident_rank(name: str) -> str | None:
    """The rank from kingdom to family that the name alone shows."""
    if name in _RANK_OF:
        return _RANK_OF[name]
    if " " in name or not name[:1].isupper():
        return None
    return next((rank for rank, endings in _RANK_BY_ENDING.items() if name.endswith(endings)), None)


def is_between_ranks(name: str) -> bool:
    """Whether the ending is that of a superfamily, subfamily or tribe."""
    return name.endswith(_BETWEEN_RANKS)
