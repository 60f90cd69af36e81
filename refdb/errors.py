"""Failures that a user can act on. Front ends show their text as one line, without a traceback."""


class ConspecError(Exception):
    """An expected failure. The message names the file, the place in it and the cause."""


class InputError(ConspecError):
    """A file, sequence or option that cannot be used."""


class LimitError(InputError):
    """Input past a stated limit."""


class UnknownTaxonError(InputError):
    """A name that matches no taxon, or several."""


class ReferenceFileError(ConspecError):
    """A reference or pack that is missing, damaged, too new or cannot be written."""
