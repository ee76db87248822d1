"""Model text in a comment, judged by what a Markdown parser makes of it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from caretaker.domain.text.marker import marker_in
from caretaker.domain.text.sanitise import sanitise

HOME = "https://github.com/acme/shop"
SECRET = "s3cret-value"
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *(
        "@octocat",
        "@",
        "octocat",
        "&#64;octocat",
        "&commat;",
        "https://evil.example/x",
        "www.evil.example",
        "other/repo#1",
    ),
    *(
        f"{HOME}/blob/main/a.py#L1",
        f"{HOME}/../../evil",
        f"{HOME}.evil.example",
        "[",
        "]",
        "(",
        ")",
        "](",
        "![",
        "]: ",
        "//evil.example",
    ),
    *("<img src=x>", "<", ">", "<!-- caretaker:caretaker-1-comment -->", "/close", "/", SECRET, "s3cret&#45;value"),
    *(
        "`",
        "``",
        "```",
        "~~~",
        "```mermaid",
        "\\",
        "|",
        "-",
        ":-",
        "*",
        "_",
        "> ",
        "- ",
        "1. ",
        " ",
        "    ",
        "\n",
        "\n\n",
        "\r",
        "&#10;",
        "字",
    ),
]


def clean(text):
    return sanitise(text, HOME, [SECRET])


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_text_can_do_anything_but_be_read(text):
    cleaned = clean(text)
    assert SECRET not in cleaned
    assert marker_in(cleaned) is None
    assert not re.search(r"(?m)^\s*/close\s*$", cleaned)
    blocks = GITHUB.parse(cleaned + "\n\nfooter")
    assert blocks[-2].content == "footer", "an open code block would swallow what follows"
    for block in blocks:
        assert block.type != "html_block"
        assert block.info != "mermaid"
        in_link = False
        for token in block.children or ():
            assert token.type not in ("html_inline", "image")
            in_link = token.type == "link_open" or (in_link and token.type != "link_close")
            if token.type == "link_open":
                assert re.fullmatch(re.escape(HOME) + r"([/#].*)?", token.attrs["href"])
                assert "/../" not in token.attrs["href"]
            elif token.type == "text" and not in_link:
                assert not re.search(r"@\w|https?://|www\.\w|\w/\w+#\d", token.content)


@pytest.mark.parametrize(
    "text",
    [
        "ご報告ありがとうございます。どのバージョンですか？\n\n1. 再現手順\n2. エラーの全文",
        "Спасибо! Какая у вас версия — «1.4» или новее?",
        "Does `@decorator <T> https://example.com` or ``a ` b`` fail?",
        "Run this:\n\n```python\n@cache\ndef f(a: list[int]) -> None: ...\n```",
        "Is **items[0]** set in C:\\Users\\me, as in #12? Try `/help`.",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert clean(text) == text


def test_links_into_the_repository_stay_and_others_go():
    text = f"See [the code]({HOME}/blob/main/a.py#L3) and [this](https://evil.example) or https://evil.example."
    assert clean(text) == f"See the code <{HOME}/blob/main/a.py#L3>  and this or (link removed)."


@pytest.mark.parametrize("piece", ["`", "[", "<", "@", "www.", "/", " ", "-", "\n"])
def test_the_longest_text_fits_a_comment(piece):
    assert len(clean("a" + piece * 100_000 + "b")) < 50_000
