"""Which code an issue may be triaged against."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from caretaker.domain.errors import NotFound, SettingsError
from caretaker.repo.remotes import remotes_of

if TYPE_CHECKING:
    from caretaker.adapters.github.api import GitHubApi


def must_fetch_other(code: str, issues: str, folder: Path | None) -> bool:
    """Whether the code is in another repository. A folder that is a checkout of that one is explored as it is."""
    is_elsewhere = code.lower() not in ("", issues.lower())
    return is_elsewhere and not (folder and code.lower() in map(str.lower, remotes_of(folder)))


def require_same_code(
    folder: Path, repositories: Iterable[str], allowlist: Iterable[str], code: str, present_name: Callable[[str], str]
) -> None:
    """Refuse to plan one repository's issue against another's code. `code` is the operator's `code.repository`."""
    names, remotes = set(map(str.lower, repositories)), [name.lower() for name in remotes_of(folder)]
    if code.lower() in remotes:
        return
    if not remotes:  # then only the allowlist tells whose checkout it is
        names.update(map(str.lower, allowlist))
    if len(names) > 1 or (remotes and not names <= set(remotes)):
        names, remotes = set(map(present_name, names)), list(map(present_name, remotes))
    if len(names) > 1:
        several = " and ".join(sorted(names)[:3])
        raise SettingsError(f"TARGET_CWD is one checkout, but there are several repositories: {several}. Unset it.")
    if remotes and (name := names.pop()) not in remotes:
        raise SettingsError(
            f"TARGET_CWD is a checkout of {remotes[0]}, not of {name}. Unset it, or add {name} to it as a remote."
        )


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
