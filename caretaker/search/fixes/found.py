"""What a search of the history hands over. Importing this costs nothing, unlike the index behind it."""

from dataclasses import asdict, dataclass

from caretaker.domain.text.secrets import mask
from caretaker.domain.verdict.result import Suspect, Suspects

_LONGEST_SUBJECT = 160


@dataclass(frozen=True)
class RankedCommit:
    sha: str
    subject: str
    date: str
    why: str
    score: float = 0
    """For a possible fix: from 0 to 1, against both the best other commit and there being no fix."""
    strong: bool = False

    def __str__(self) -> str:
        return f"{self.sha[:12]} {self.date} {self.subject} ({self.why})"


@dataclass(frozen=True)
class Regression:
    worked: str
    """A tag."""
    broken: str | None
    """A tag, or None if the report names no later version, so that the range ends at the checkout."""
    suspects: tuple[RankedCommit, ...]

    @property
    def span(self) -> str:
        return f"between {self.worked} and {self.broken}" if self.broken else f"since {self.worked}"

    def as_json(self) -> Suspects:
        commits = [Suspect(sha=each.sha, subject=each.subject, why=each.why) for each in self.suspects]
        return Suspects(worked=self.worked, broken=self.broken, commits=commits)


@dataclass(frozen=True)
class Fixes:
    commits: tuple[RankedCommit, ...] = ()
    """The best first."""
    regression: Regression | None = None
    notes: tuple[str, ...] = ()
    """Sentences about what could not be searched."""

    @property
    def strong(self) -> RankedCommit | None:
        return next((commit for commit in self.commits if commit.strong), None)

    def as_json(self) -> dict[str, object]:
        commits = [asdict(each) | {"score": round(each.score, 4)} for each in self.commits]
        return {
            "commits": commits,
            "suspects": self.regression and self.regression.as_json(),
            "notes": list(self.notes),
        }


def shown(subject: str) -> str:
    subject = " ".join(mask(subject).split())
    return f"{subject[:_LONGEST_SUBJECT]}…" if len(subject) > _LONGEST_SUBJECT else subject
