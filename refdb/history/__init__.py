"""Saved runs, reviews and notes, in a SQLite file of their own so that a new reference never costs them."""
