"""One tree of taxa for the lineages of every source."""
