"""Small real git repositories."""

import subprocess

from tests.rigs.processes import BASE_ENVIRONMENT

SHOP = {
    "shop/cart.py": (
        "from shop.prices import discount\n\n\n"
        "def cart_total(items, coupon=None):\n"
        "    total = sum(item.price for item in items)\n"
        "    return total - discount(total, coupon)\n"
    ),
    "shop/prices.py": "def discount(total, coupon):\n    return total * coupon.rate if coupon else 0\n",
    "tests/test_cart.py": (
        "import pytest\n\nfrom shop.cart import cart_total\n\n\n"
        "def test_empty_cart():\n    assert cart_total([]) == 0\n"
    ),
}
TITLE = "cart_total ignores the quantity"
BODY = "Calling `cart_total` with three of an item priced 2 returns 2. I expected 6. This is wrong since version 1.4."


def git(folder, *args, date=None):
    dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
    command = ["git", "-C", folder, "-c", "maintenance.auto=false", *args]
    done = subprocess.run(command, env=BASE_ENVIRONMENT | dates, capture_output=True, check=True)
    return done.stdout.decode().strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def commit(folder, files, message="Change things", date=None):
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message, date=date)
    return git(folder, "rev-parse", "HEAD")
