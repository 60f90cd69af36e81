"""The tree posterior: for each taxon, the probability that the query's sister clade lies within it."""
