"""Invented names that can be pronounced, and never repeat."""

from itertools import count
from random import Random

_SYLLABLES = [onset + vowel for onset in (*"bdfklmnprstvz", "br", "gl", "qu") for vowel in "aeio"]
_STRIDE = 104_729  # odd, so that stepping by it visits every word of a length once
_ENDINGS = {
    "Animalia": {"phylum": "zoa", "class": "poda", "order": "ptera", "family": "xidae", "genus": "xus"},
    "Plantae": {"phylum": "phyta", "class": "xopsida", "order": "xales", "family": "xaceae", "genus": "xia"},
}
_EPITHET_ENDINGS = ("lis", "nus", "ta", "nsis", "cola", "fera")


class Names:
    def __init__(self, random: Random) -> None:
        self._numbers = count()
        self._offset = random.getrandbits(32)

    def taxon(self, kingdom: str, rank: str) -> str:
        return (self._word() + _ENDINGS[kingdom][rank]).capitalize()

    def species(self, genus: str) -> str:
        word = self._word()
        return f"{genus} {word}{_EPITHET_ENDINGS[sum(word.encode()) % len(_EPITHET_ENDINGS)]}"

    def _word(self) -> str:
        number, length = next(self._numbers), 3
        while number >= len(_SYLLABLES) ** length:
            length += 1
        number = number * _STRIDE + self._offset
        syllables = []
        for _ in range(length):
            number, digit = divmod(number, len(_SYLLABLES))
            syllables.append(_SYLLABLES[digit])
        return "".join(syllables)
