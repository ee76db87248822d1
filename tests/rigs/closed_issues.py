"""Rows of an export, for a backtest on the shop."""

from tests.rigs.repos import BODY, TITLE

CART, TEST = "shop/cart.py", "tests/test_cart.py"


def day(number):
    return f"2020-02-{number:02}T00:00:00Z"


def closed(number, words="", **more):
    issue = {"number": number, "repository": "acme/shop", "title": TITLE, "body": f"{BODY} {words}".strip()}
    return issue | {"state": "closed", "created_at": day(1)} | more


def said(words, at=None):
    return {"body": words, "author": {"login": "owner"}, "authorAssociation": "OWNER", "createdAt": at or day(8)}


def edit(shop, path, line):
    return {path: (shop / path).read_text() + f"# {line}\n"}
