"""Which other repository's code an issue may be triaged against."""

from typing import TYPE_CHECKING

from caretaker.domain.errors import NotFound, SettingsError

if TYPE_CHECKING:
    from caretaker.adapters.github.api import GitHubApi


def require_readable(github: "GitHubApi", code: str, issues: str, by_operator: bool) -> None:
    """Refuse code that the issue's readers may have no right to, since questions, drafts and plans can quote it.

    The credentials may reach further than whoever can edit a repository's own config. It is asked on every run,
    because either repository's visibility can change.
    """
    if _is_private(github, code) is False:
        return
    # The same words whether it is private or absent, so that a config cannot probe for names.
    fault = f"`code.repository` is {code}, which is not a public repository."
    if not by_operator:
        raise SettingsError(
            f"{fault} A repository's own config may name only a public one. Check the name, or if both "
            "repositories are private, name it in the file that CARETAKER_CONFIG gives."
        )
    if not _is_private(github, issues):
        raise SettingsError(
            f"{fault} Its code could be quoted in {issues}, which is not private. Check the name, or remove the key."
        )


def _is_private(github: "GitHubApi", repository: str) -> bool | None:
    try:
        return github.repository(repository).get("private")
    except NotFound:
        return None
