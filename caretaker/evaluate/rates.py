"""A count out of a total, with how far it can be trusted."""

from caretaker.domain.wilson import lower_bound

_Z = 1.96


def share(count: int, total: int) -> float | None:
    return round(count / total, 4) if total else None


def interval(hits: int, total: int) -> tuple[float, float] | None:
    """The 95% interval."""
    if not total:
        return None
    low, high = lower_bound(hits, total, _Z), 1 - lower_bound(total - hits, total, _Z)
    return round(max(low, 0), 4), round(min(high, 1), 4)


def likely(hits: int, total: int) -> str:
    span = interval(hits, total)
    return f"({hits / total:.0%}, likely {100 * span[0]:.0f}-{span[1]:.0%})" if span else ""


def with_interval(hits: int, total: int) -> str:
    return f"{hits} of {total} {likely(hits, total)}".rstrip()
