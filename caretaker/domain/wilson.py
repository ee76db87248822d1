"""How far a share can be trusted, by Wilson's interval, which stays honest for small samples and extreme rates."""


def lower_bound(right: float, total: float, z: float = 1.28) -> float:
    """The low end of the interval. With the default `z`, the true share is above it nine times in ten."""
    spread = z * (right * (total - right) / total + z**2 / 4) ** 0.5 if total else z**2 / 2
    return float((right + z**2 / 2 - spread) / (total + z**2))
