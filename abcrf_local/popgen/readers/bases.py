"""DNA as small numbers."""

import numpy as np

from abcrf_local.errors import InputError

ALPHABET = "ACGTN-RYSWKMBDHV"  # a letter's code is its place, so the four bases come first
UNKNOWN = ALPHABET.index("N")
TWO_BASES = [ALPHABET.index(letter) for letter in "RYSWKM"]
_SYNONYMS = {"U": "T", "?": "N", "X": "N"}
_INVALID = 255

_CODES = np.full(256, _INVALID, np.uint8)
for _letter in (*ALPHABET, *_SYNONYMS):
    _CODES[[ord(_letter), ord(_letter.lower())]] = ALPHABET.index(_SYNONYMS.get(_letter, _letter))


def encode_bases(text: str, place: str) -> np.ndarray:
    codes = _CODES[np.frombuffer(text.encode("latin-1", "backslashreplace"), np.uint8)]
    if (codes == _INVALID).any():
        site = int(codes.argmax())
        raise InputError(
            f"{place}: {text[site]!r} at site {site + 1} is no base, ambiguity code or gap (-); "
            "write the DNA in full"
        )
    return codes
