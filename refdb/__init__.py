"""The barcode reference: sequences, taxonomy, storage, search, sync and packs."""

__version__ = "0.1.0"
