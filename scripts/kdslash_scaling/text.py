"""Users' text, such as a host's name, made fit to show."""

import unicodedata
from collections.abc import Sequence


def visible(text: str, keep: str = "\t\n\r") -> str:
    r"""Spells out, as in \x07, the characters that XML, HTML or UTF-8 cannot hold. Those in `keep` stay."""
    unfit = ("Cc", "Cs", "Cn")  # Unicode's categories of controls, lone surrogates and non-characters
    return "".join(
        ascii(character)[1:-1] if character not in keep and unicodedata.category(character) in unfit else character
        for character in text
    )


def listed(items: Sequence[object], most: int, separator: str = ", ") -> str:
    """The first `most` items and a count of the others, since a run may have 100,000 ranks."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return separator.join(map(str, items[:most])) + more
