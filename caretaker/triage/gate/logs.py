"""Shorten huge logs."""


def shorten(text: str) -> str:
    return text if len(text) <= 70_000 else f"{text[:35_000]}\n[… left out …]\n{text[-34_000:]}"
