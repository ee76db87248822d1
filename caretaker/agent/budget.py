"""What one run has spent, against what it may."""

import time
from collections.abc import Mapping

from caretaker.agent.model import count_tokens
from caretaker.domain.config import Budgets, Price
from caretaker.domain.errors import TriageFailed
from caretaker.domain.verdict.result import Tokens

# Exploring stops at this share, which leaves the rest for finishing, the estimate and the plan.
_EXPLORING_SHARE = 0.7


class Budget:
    def __init__(self, limits: Budgets) -> None:
        self.limits = limits
        self._started = time.monotonic()
        self.calls: list[tuple[str, Tokens]] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        return self.limits.seconds - self.seconds

    @property
    def tokens(self) -> Tokens:
        return count_tokens(
            sum(tokens["input"] for _, tokens in self.calls),
            sum(tokens["cached"] for _, tokens in self.calls),
            sum(tokens["output"] for _, tokens in self.calls),
        )

    @property
    def is_nearly_spent(self) -> bool:
        costs = [tokens["total"] for _, tokens in self.calls] or [0]
        # Every call resends the history, so the next costs at least what the last did.
        after_next = sum(costs) + costs[-1]
        # Then come `finish` and two stages, which resend the thread as the first call did. A long one needs more room.
        if after_next + costs[-1] + 2 * costs[0] > self.limits.tokens:
            return True
        return max(after_next / self.limits.tokens, self.seconds / self.limits.seconds) > _EXPLORING_SHARE

    def check(self) -> None:
        if self.seconds_left <= 0:
            raise TriageFailed(f"The run used its {self.limits.seconds:g} s. Raise budgets.seconds if it needs more.")
        if self.tokens["total"] >= self.limits.tokens:
            raise TriageFailed(f"The run used its {self.limits.tokens:,} tokens. Raise budgets.tokens for more.")

    def cost(self, prices: Mapping[str, Price]) -> float | None:
        """What the calls cost, or None unless every model that was called has a price."""
        if not prices or any(model not in prices for model, _ in self.calls):
            return None
        total = 0.0
        for model, tokens in self.calls:
            price = prices[model]
            total += (tokens["input"] - tokens["cached"]) * price.input + tokens["output"] * price.output
            total += tokens["cached"] * (price.input if price.cached is None else price.cached)
        return total / 1e6
