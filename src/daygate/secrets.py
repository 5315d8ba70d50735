"""Keeps secret values out of everything that daygate prints, sends or stores."""

import re
from urllib.parse import quote, quote_plus, unquote

# Hiding "1" or "eu" would garble every sentence and protect nothing.
_SHORTEST = 4
# In a URL's path or query, short words such as "api" and "require" are not the secret part.
_SHORTEST_URL_PIECE = 12
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)([^\s/]+)(@)")

# Process-wide on purpose: an error may surface far from the config that named the secret.
_labels: dict[str, str] = {}


def hide(value: str, label: str = "***") -> None:
    """From now on `redact` shows `label` for this value, its URL-encoded forms and its secret parts."""
    parts = [value, value.replace("\\", "/")]
    if "{" in value:
        # A date will be filled in, and what is around it must still be recognised.
        parts += [piece for piece in re.split(r"\{[^{}]*\}", parts[1]) if len(piece) >= _SHORTEST_URL_PIECE]
    if "://" in value:
        parts += [password for _, password, _ in _URL_PASSWORD.findall(value)]
        after_host = re.split(r"[/?&=#]", value.split("://", 1)[1])[1:]
        parts += [piece for piece in after_host if len(piece) >= _SHORTEST_URL_PIECE]
    for part in parts:
        if len(part) >= _SHORTEST:
            for form in (part, unquote(part), quote(part, safe=""), quote_plus(part), repr(part)[1:-1]):
                _labels.setdefault(form, label)


def redact(text: str) -> str:
    """Replace every known secret, and any password in a URL."""
    found = sorted((secret for secret in list(_labels) if secret in text), key=len, reverse=True)
    if found:
        # Labels match themselves, so that redacting twice changes nothing.
        labels = [_labels[secret] for secret in found]
        pattern = "|".join(map(re.escape, labels + found))
        text = re.sub(pattern, lambda match: _labels.get(match[0], match[0]), text)
    return _URL_PASSWORD.sub(lambda m: m[0] if m[2].startswith("${") else f"{m[1]}***@", text)
