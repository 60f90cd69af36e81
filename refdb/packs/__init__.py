"""Releases of a reference: packs, updates between them, and taking them in."""
