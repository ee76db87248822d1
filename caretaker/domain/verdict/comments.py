"""Public text that is built from a result."""

from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote

from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.text.marker import PLAN_OPENING
from caretaker.domain.verdict.result import NO_TEST, Result, Source, has_only_leads

# GitHub takes 65,536 characters. The rest is for the configured texts and the marker.
_MAX_PLAN = 50_000


def permalink(repository_url: str, commit: str | None, path: str, line: int | None = None) -> str:
    return f"{repository_url}/blob/{commit or 'HEAD'}/{quote(path)}" + (f"#L{line}" if line else "")


def code_url(repository_url: str, result: Result) -> str:
    """The address of the repository that holds the result's commit, given that of its issue's."""
    elsewhere = result["run"].get("repository")
    return f"{repository_url.rsplit('/', 2)[0]}/{elsewhere}" if elsewhere else repository_url


@dataclass(frozen=True)
class CommentWriter:
    """Writes comments for one repository, with the model's words made safe to post."""

    repository_url: str
    secrets: Collection[str] = ()

    def clean(self, text: str) -> str:
        # Imported here to keep the Markdown parser off the job's path to its first model call.
        from caretaker.domain.text.sanitise import sanitise

        return sanitise(text, self.repository_url, self.secrets)

    def address(self, ref: IssueRef) -> str:
        return f"{self.repository_url}/issues/{ref.number}"

    def fill(self, text: str, result: Result) -> str:
        """Put the earlier issue, or the commit and the version, into one of the config's comments."""
        found = result["triage_metadata"]
        if match := found.get("same_as"):
            text = text.replace("{issue}", f"#{match['number']}")
        if fix := found.get("fixed_by"):
            version = f"{self.clean(f'`{tag}`')} or later" if (tag := fix["tag"]) else "the latest code"
            version += " (the fix is unreleased)" if fix.get("unreleased") else ""
            commit = f"{code_url(self.repository_url, result)}/commit/{fix['commit']}"
            text = text.replace("{commit}", commit).replace("{version}", version)
        return text

    def describe_plan(self, result: Result, mention_owners: bool = False) -> str:
        spec, found = result["workable_spec"], result["exploration"]
        plan, testing = spec["implementation_plan"], spec["testing_strategy"]
        steps = (f"{number}. {' '.join(step.split())}" for number, step in enumerate(plan["steps"], 1))
        test = "" if testing["test_file"] == NO_TEST else f" (`{testing['test_file']}`)"
        links, cause = self._links(result, plan["files_to_modify"]), self.clean(spec["summary"]["root_cause"])
        if has_only_leads(result):
            opening = "These are leads from matching the report's words to the code. No cause has been found."
            parts = {"Leads": links}
        else:
            doubt = (
                "a guess that reading the code did not confirm"
                if found.get("outcome") == "suspected"
                else "a hypothesis from reading the code"
            )
            opening = f"The cause is {doubt}; nothing was run."
            parts = {
                "Possible cause": cause,
                "Other possible causes": self._alternatives(result),
                "Where to look": links,
            }
        parts |= {
            "Suggested steps": self.clean("\n".join(steps)),
            "How to check": self.clean(testing["expected_behavior"] + test),
            "Who should look": self._owners(result, mention_owners),
        }
        return _sections(f"{PLAN_OPENING} {opening} {self.clean(result.get('branch_note', ''))}".strip(), parts)

    def describe_findings(self, result: Result) -> str:
        """What a run that wrote no plan has found, for the person who takes over."""
        found = result["exploration"]
        paths = [*found["primary_source_files"], *(each["path"] for each in found["evidence"]), *found["related_files"]]
        parts = {
            "What was found": self.clean(found["exploration_notes"]),
            "Other possible causes": self._alternatives(result),
            "Where it looked": self._links(result, list(dict.fromkeys(paths))),
        }
        return _sections("", parts)

    def draft(self, result: Result) -> str:
        """The explorer's reply, and a link to each of its checked sources."""
        found, match = result["exploration"], result["triage_metadata"].get("same_as")
        sources = found.get("sources", [])
        if match and found["outcome"] == "duplicate" and match["number"] not in (each.get("issue") for each in sources):
            sources = [Source(issue=match["number"]), *sources]
        code, commit = code_url(self.repository_url, result), result["run"]["commit"]
        quoted = (permalink(code, commit, each["path"], each["line"]) for each in found["evidence"])
        links = "\n".join(
            f"- {link}" for link in dict.fromkeys([*(self._source(each, code) for each in sources), *quoted])
        )
        return f"{self.clean(found['reply'])}\n\n{links}".strip()

    def _source(self, source: Source, code: str) -> str:
        if "commit" in source:
            return f"{code}/commit/{source['commit']}"
        place = f"#issuecomment-{source['comment_id']}" if source.get("comment_id", "").isdecimal() else ""
        who = " (not a maintainer's words)" if source.get("by_maintainer") is False else ""
        return f"[#{source['issue']}]({self.repository_url}/issues/{source['issue']}{place}){who}"

    def _links(self, result: Result, paths: list[str]) -> str:
        lines = {each["path"]: each["line"] for each in reversed(result["exploration"]["evidence"])}
        code, commit = code_url(self.repository_url, result), result["run"]["commit"]
        return "\n".join(f"- {permalink(code, commit, path, lines.get(path))}" for path in paths)

    def _owners(self, result: Result, mention: bool) -> str:
        if not (owners := result.get("owners")):
            return ""
        # Only what was read as a user or a team is among the code owners, so a mention needs no cleaning.
        groups = {
            "Code owners": [f"@{name}" if mention else self._name(name) for name in owners["codeowners"]],
            "Last changed the lines in question": [self._name(name) for name in owners["last_changed_by"]],
        }
        return "\n".join(f"- {title}: {', '.join(names)}" for title, names in groups.items() if names)

    def _name(self, name: str) -> str:
        """A name as code, in which GitHub links and formats nothing."""
        return self.clean("`" + name.replace("`", "'") + "`")

    def _alternatives(self, result: Result) -> str:
        others = result["exploration"].get("alternatives", ())
        return self.clean("\n".join(f"- {' '.join(each.split())}" for each in others))


def _sections(opening: str, parts: dict[str, str]) -> str:
    sections = [opening, *(f"**{title}**\n\n{text}" for title, text in parts.items() if text)]
    while sum(map(len, sections)) > _MAX_PLAN:
        sections.pop()
    return "\n\n".join(filter(None, sections))
