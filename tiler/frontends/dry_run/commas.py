"""Splits a list of expressions, or of C++ types, that is written as one text."""

_CLOSING = {"(": ")", "<": ">"}


def split_at_commas(text: str, brackets: str = "(") -> list[str]:
    """At the commas that are outside those brackets. Blank parts are dropped."""
    closing = [_CLOSING[bracket] for bracket in brackets]
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in brackets) - (letter in closing)
        if letter == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]
