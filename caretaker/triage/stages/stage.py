"""What every stage has to say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from caretaker.agent.model import Schema
from caretaker.agent.skills import instructions, output_schema
from caretaker.domain.config import Config, SkillName
from caretaker.triage.case import Case
from caretaker.triage.context.section import Section

Answer = TypeVar("Answer")


class Stage(ABC, Generic[Answer]):
    """One question about a case. Its prompt and its schema are in `.gemini/skills/<name>/`."""

    name: SkillName
    title: str
    """What the terminal says while it runs."""
    sections: Sequence[Section]
    """Its first message. What rarely changes comes first, for the prompt cache."""
    tools: Iterable[Callable[..., str]] = ()
    reads_threads = False
    """Whether it also gets the tools that read earlier issues."""

    @abstractmethod
    def run(self, case: Case, ask: Callable[[], Answer]) -> None:
        """Ask the engine, and write its answer into `case.result`. Any verdict but a bug's ends the run."""

    @abstractmethod
    def offline(self, case: Case) -> Answer:
        """Answer with no model."""

    def with_model(self, case: Case, converse: Callable[[], Any]) -> Answer:
        """Answer with a model. `converse` holds one conversation, and returns what passed the schema and `check`."""
        answer: Answer = converse()
        return answer

    def prompt(self, config: Config) -> tuple[str, Schema]:
        """The instructions, and the schema of the answer."""
        return instructions(self.name), output_schema(self.name)

    def turns(self, config: Config) -> int:
        """The most model calls. Five allow a further skill or two, the answer, and its two repairs."""
        return 5

    def check(self, case: Case, answer: Any, is_last_try: bool) -> list[str]:
        """Say what the model must repair in a well-formed answer. Slips with one meaning are mended in place."""
        return []
