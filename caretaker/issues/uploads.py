"""Which addresses are uploads to one GitHub. Nothing else is ever downloaded."""

import re
from urllib.parse import unquote, urlsplit

UUID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"

# Whole names, because anybody can have a bucket with a similar one.
_GITHUB_COM_STORES = (
    "user-images.githubusercontent.com",
    "private-user-images.githubusercontent.com",
    "objects.githubusercontent.com",
    "github-production-user-asset-6210df.s3.amazonaws.com",
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
)
_OWNER = r"/(?:user-attachments|\w[\w-]*/(?!\.\.?/)[\w.-]+)"
_FILE = re.compile(rf"{_OWNER}/files/\d+/(?!\.\.?$)[^/\\]+")
_ASSET = re.compile(rf"{_OWNER}/assets/(?:\d+/)?{UUID}|/storage/user/\d+/files/{UUID}")
_LINK = re.compile(r"""https?://[^\s<>()\[\]"'`]{1,4000}""")


def links_in(text: str) -> list[str]:
    return [link.partition("#")[0].rstrip(".,;:!?*") for link in _LINK.findall(text)]


def is_upload(url: str, server_url: str) -> bool:
    try:
        parts, server = urlsplit(url), urlsplit(server_url.lower())
    except ValueError:
        return False
    # The whole authority is compared, so a user name, a port or a backslash cannot disguise another host.
    host = parts.netloc.lower()
    if parts.scheme != server.scheme:
        return False
    if host == server.netloc:
        path = unquote(parts.path)
        return bool(_FILE.fullmatch(path) or _ASSET.fullmatch(path))
    return host in (_GITHUB_COM_STORES if server.netloc == "github.com" else [f"media.{server.netloc}"])


def is_named_file(url: str) -> bool:
    """Whether an upload kept its name, as all but images and videos do."""
    return bool(_FILE.fullmatch(unquote(urlsplit(url).path)))


def name_of(url: str) -> str:
    """An upload's name, without the query, which is where a signature is."""
    return " ".join(unquote(urlsplit(url).path).rpartition("/")[2].split())[:100]
