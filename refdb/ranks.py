"""The ranks that conspec keeps, and their columns in lineage arrays."""

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "subspecies")
KINGDOM, PHYLUM, CLASS, ORDER, FAMILY, GENUS, SPECIES, SUBSPECIES = range(len(RANKS))
RANK_COUNT = len(RANKS)

# The ranks that `identify` gives a calibrated probability.
REPORTED_RANKS = RANKS[PHYLUM : SPECIES + 1]

# A lineage array holds this where the taxonomy names nothing.
NO_TAXON = -1
