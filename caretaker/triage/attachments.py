"""What the files that people uploaded to an issue add to its case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from caretaker.agent.events import AttachmentOpened, Listener
from caretaker.domain.errors import InputError
from caretaker.domain.issue.issue import Issue
from caretaker.domain.text.secrets import holds_secret, mask_incoming
from caretaker.domain.verdict.result import Judgement
from caretaker.issues.attachments import Picture, TextFile, is_image, read_image, read_text
from caretaker.issues.report import Report
from caretaker.issues.uploads import is_named_file, is_upload, links_in, name_of

MAX_FILES = 6
MAX_SECONDS = 20.0
MAX_DESCRIPTION = 4000

Download = Callable[[Issue, Sequence[str], float], Sequence[bytes | InputError]]
"""Gives one outcome for each link, within so many seconds."""


@dataclass
class Attachments:
    """The images and the text files that were read, and the names of those that were not."""

    images: list[tuple[str, Picture]] = field(default_factory=list)
    files: list[tuple[str, TextFile]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    description: str = ""
    """What the quality stage saw in the images. Later stages get this in their place."""

    @property
    def pictures(self) -> list[Picture]:
        return [picture for _, picture in self.images]

    @property
    def texts(self) -> list[str]:
        """The files and the description, for searching the code."""
        return [*(file.text for _, file in self.files), *filter(None, [self.description])]

    @property
    def verdict(self) -> Judgement | None:
        if any(file.has_secret for _, file in self.files):
            return Judgement("NEEDS_INFO", "An attached file holds what looks like a credential.", sensitive=True)
        return None

    def pasted_into(self, report: Report) -> Report:
        """The report as if its writer had pasted the files, so that the gate does not ask for what they hold."""
        if not self.files:
            return report
        pasted = "\n".join(filter(None, [report.pasted, *self.texts]))
        return replace(report, text="\n".join([report.text, *self.texts]), pasted=pasted)

    def give_up_images(self) -> None:
        self.unread += [name for name, _ in self.images]
        self.images = []

    def put_into_words(self, judgement: Judgement) -> Judgement:
        """Swap the images for what the model saw. Weak models also describe images that they were not given."""
        if not self.images:
            return judgement
        self.images, self.description = [], mask_incoming(judgement.images_show).strip()[:MAX_DESCRIPTION]
        return replace(judgement, sensitive=True) if holds_secret(judgement.images_show) else judgement


@dataclass(frozen=True)
class AttachmentReader:
    """Downloads an issue's uploads, and reads each as an image or as text."""

    server_url: str
    download: Download
    wants_images: bool

    def read(self, issue: Issue, report: Report, seconds_left: float, emit: Listener) -> Attachments:
        links = self._links(issue, report)
        # The first tell the problem, and the last answer our questions.
        chosen = links if len(links) <= MAX_FILES else [*links[: MAX_FILES // 2], *links[-MAX_FILES // 2 :]]
        found = Attachments(unread=[name_of(link) for link in links if link not in chosen])
        outcomes = self.download(issue, chosen, min(MAX_SECONDS, seconds_left / 4)) if chosen else ()
        for name, outcome in zip(map(name_of, chosen), outcomes, strict=True):
            try:
                self._add(found, name, outcome)
                problem = ""
            except InputError as error:
                found.unread.append(name)
                problem = str(error)
            emit(AttachmentOpened("quality", name, problem))
        return found

    def _links(self, issue: Issue, report: Report) -> list[str]:
        """The uploads to read. They come from the report and not the body, as a template may have pictures too."""
        links = dict.fromkeys(links_in(report.with_replies(issue.replies)))
        uploads = (link for link in links if is_upload(link, self.server_url))
        return [link for link in uploads if self.wants_images or is_named_file(link)]

    def _add(self, found: Attachments, name: str, outcome: bytes | InputError) -> None:
        if isinstance(outcome, InputError):
            raise outcome
        if not is_image(outcome):
            found.files.append((name, read_text(outcome)))
        elif self.wants_images:
            found.images.append((name, read_image(outcome)))
        else:
            raise InputError("it is an image, which takes a model")
