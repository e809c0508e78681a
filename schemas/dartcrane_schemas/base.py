"""What the jobs of every game have in common."""

import re
import unicodedata

_NOT_A_LETTER = re.compile(r"[\W_]+")


def plain_name(name: str) -> str:
    """Letter case, spaces and punctuation do not count in the name of a field."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFC", name[:100])).lower()
