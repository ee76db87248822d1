"""Fitted linear models, and the file format in which they ship."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Linear(NamedTuple):
    weights: Mapping[str, float]
    threshold: float = 0

    def score(self, signals: Mapping[str, Any]) -> Any:
        """The weighted sum of numbers, or of arrays that have a number for each candidate."""
        return sum(self.weights.get(name, 0) * value for name, value in signals.items())

    def accepts(self, signals: Mapping[str, float]) -> bool:
        return bool(self.score(signals) > self.threshold)


def read_weights(file: Path) -> dict[str, Linear]:
    return {name: Linear(**model) for name, model in json.loads(file.read_bytes())["models"].items()}


def write_weights(file: Path, models: Mapping[str, Linear], credit: str) -> None:
    stored = {"credit": credit, "models": {name: model._asdict() for name, model in models.items()}}
    text = json.dumps(stored, ensure_ascii=False, indent=0, separators=(",", ":"), sort_keys=True)
    file.write_text(f"{text}\n", encoding="utf-8")
