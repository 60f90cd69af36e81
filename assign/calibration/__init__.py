"""Turn distances and tree posteriors into probabilities that allow for species the reference lacks."""
