"""A count out of a total, with how far it can be trusted."""

import math


def share(count: int, total: int) -> float | None:
    return round(count / total, 4) if total else None


def interval(hits: int, total: int) -> tuple[float, float] | None:
    """Wilson's 95% interval, which stays honest for small samples and extreme rates."""
    if not total:
        return None
    z2, rate = 1.96**2, hits / total
    centre = (rate + z2 / (2 * total)) / (1 + z2 / total)
    margin = math.sqrt(z2 * (rate * (1 - rate) + z2 / (4 * total)) / total) / (1 + z2 / total)
    return round(max(centre - margin, 0), 4), round(min(centre + margin, 1), 4)


def likely(hits: int, total: int) -> str:
    span = interval(hits, total)
    return f"({hits / total:.0%}, likely {100 * span[0]:.0f}-{span[1]:.0%})" if span else ""


def with_interval(hits: int, total: int) -> str:
    return f"{hits} of {total} {likely(hits, total)}".rstrip()
