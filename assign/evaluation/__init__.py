"""Validate a reference on cases left out of it."""
