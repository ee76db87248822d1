"""Each shape of trace, in a repository that holds a caller and a decoy with the failing file's name."""

import pytest

from caretaker.issues.logs import FRAME
from caretaker.repo.checkout import Folder
from caretaker.search.files.leads import INNERMOST
from caretaker.search.files.locator import Locator
from caretaker.search.files.traces import frames, unbox
from tests.rigs.references import references
from tests.rigs.repos import write

FUNCTIONS = {
    "py": "def {}(items):\n    value = first(items)\n    return value\n",
    "rb": "def {}(items)\n  value = first(items)\nend\n",
    "php": "<?php function_exists('a');\nfunction {}($items) {{\n  return first($items);\n}}\n",
    "cs": "class A {{\n  public int {}(int items) {{\n    return First(items);\n  }}\n}}\n",
    "swift": "func {}(items: Int) {{\n  return first(items)\n}}\n",
    "dart": "int {}(int items) {{\n  return first(items);\n}}\n",
    "ex": "def {}(items) do\n  first(items)\nend\n",
    "lua": "local function {}(items)\n  return first(items)\nend\n",
    "kt": "fun {}(items: Int) {{\n  return first(items)\n}}\n",
    "ts": "export function {}(items) {{\n  return first(items);\n}}\n",
    "cc": "int {}(int items) {{\n  return first(items);\n}}\n",
    "go": "func {}(items int) {{\n  return first(items)\n}}\n",
    "rs": "fn {}(items: u8) {{\n  first(items)\n}}\n",
}
MANIFESTS = {
    "package.json": '{"name": "acme"}',
    "composer.json": '{"name": "acme/acme"}',
    "pubspec.yaml": "name: acme\n",
    "mix.exs": "[app: :acme]\n",
    "acme.gemspec": "spec.name = 'acme'\n",
}
HEADERS = {"kt": "package com.acme.{}\n", "cs": "namespace Acme.{};\n"}


def repository(root, suffix):
    """`total` fails in shop/cart, called by `submit` in web/order. admin/cart is the decoy, and first by path."""
    files = dict(MANIFESTS)
    for folder, name, function in (("shop", "cart", "total"), ("admin", "cart", "audit"), ("web", "order", "submit")):
        name = name.title() if suffix in ("php", "cs", "swift", "kt") else name
        header = HEADERS.get(suffix, "").format(folder)
        files[f"lib/{folder}/{name}.{suffix}"] = header + FUNCTIONS[suffix].format(function)
    return Folder(write(root, files))


JVM = "at com.acme.shop.Cart.total({})\n{}at com.acme.web.Order.submit({})"
LOGCAT = "03-14 09:26:53.589  4242  4242 E AndroidRuntime: \t"
TRACES = {
    "Python": (
        "py",
        'File "/a/lib/web/order.py", line 2, in submit\n  x\nFile "/a/lib/shop/cart.py", line 2, in total',
    ),
    "pytest": ("py", "lib/web/order.py:2: in submit\n    x\nlib/shop/cart.py:2: TypeError"),
    "Ruby": ("rb", "/a/lib/shop/cart.rb:2:in `total': no (TypeError)\n\tfrom /a/lib/web/order.rb:2:in `submit'"),
    "Ruby 3.4": ("rb", "lib/shop/cart.rb:2:in 'block in Cart#total'\nlib/web/order.rb:2:in 'Order#submit'"),
    "Ruby reversed": ("rb", "\t1: from /a/lib/web/order.rb:2:in `submit'\n/a/lib/shop/cart.rb:2:in `total': no"),
    "RSpec": ("rb", "  # ./lib/shop/cart.rb:2:in `total'\n  # ./lib/web/order.rb:2:in `submit'"),
    "Our gem": (
        "rb",
        "/g/gems/acme-1.2/lib/shop/cart.rb:2:in `total'\n/g/gems/acme-1.2/lib/web/order.rb:2:in `submit'",
    ),
    "PHP": ("php", "Uncaught TypeError: no in /w/lib/shop/Cart.php:3\n#0 /w/lib/web/Order.php(3): total()\n#1 {main}"),
    "PHP frames": ("php", "#0 /w/lib/shop/Cart.php(3): first()\n#1 /w/lib/web/Order.php(3): total()"),
    "PHP warning": ("php", "Warning: no in /w/vendor/acme/acme/lib/shop/Cart.php on line 3"),
    "PHPUnit": ("php", "/w/lib/shop/Cart.php:3\n/w/lib/web/Order.php:3"),
    "C#": (
        "cs",
        "   at Acme.shop.Cart.total(Int32 items) in C:\\My Work\\lib\\shop\\Cart.cs:line 4\n"
        "   at Acme.web.Order.<submit>d__3.MoveNext() in C:\\My Work\\lib\\web\\Order.cs:line 4",
    ),
    "C# without symbols": ("cs", "   at Acme.shop.Cart.total(Int32 items)\n   at Acme.web.Order.submit()"),
    "Mono": ("cs", "  at Acme.shop.Cart.total (System.Int32 items) [0x00001] in /a/lib/shop/Cart.cs:4"),
    "Unity": ("cs", "Cart.total () (at lib/shop/Cart.cs:4)\nOrder.submit () (at lib/web/Order.cs:4)"),
    "Swift": ("swift", "shop/Cart.swift:2: Fatal error: Index out of range"),
    "Old Swift": ("swift", "Fatal error: no: file /Users/a/lib/shop/Cart.swift, line 2"),
    "Apple crash report": (
        "swift",
        "0   Acme    \t0x0000000104a8 Cart.total(items:) + 120 (Cart.swift:2)\n"
        "1   Acme    \t0x0000000104b0 closure #1 in Order.submit() + 8 (Order.swift:2)",
    ),
    "Swift backtrace": (
        "swift",
        "0      0x000055d0 Cart.total(items:) + 12 in acme at /a/lib/shop/Cart.swift:2:5\n"
        "1 [ra] 0x000055e0 Order.submit() + 8 in acme at /a/lib/web/Order.swift:2:3",
    ),
    "lldb": ("swift", "* frame #0: 0x0001 Acme`Cart.total(items=1) at Cart.swift:2:5"),
    "Dart": (
        "dart",
        "#0      List.first (dart:core/list.dart:9:5)\n#1      Cart.total (package:acme/shop/cart.dart:2:5)\n"
        "#2      submit.<anonymous closure> (package:acme/web/order.dart:2:3)",
    ),
    "Flutter on Android": ("dart", "E/flutter ( 4242): #0      Cart.total (package:acme/shop/cart.dart:2:5)"),
    "Dart terse": ("dart", "package:acme/shop/cart.dart 2:5  Cart.total\npackage:acme/web/order.dart 2:3  submit"),
    "Elixir": (
        "ex",
        "    (acme 0.1.0) lib/shop/cart.ex:2: Shop.Cart.total/1\n"
        "    (acme 0.1.0) lib/web/order.ex:2: anonymous fn/1 in Web.Order.submit/1",
    ),
    "Lua": (
        "lua",
        "lua: ...cme/lib/shop/cart.lua:2: attempt to index a nil value\nstack traceback:\n"
        "\t...cme/lib/shop/cart.lua:2: in function 'total'\n\tlib/web/order.lua:2: in main chunk",
    ),
    "logcat": ("kt", LOGCAT + JVM.format("Cart.kt:3", LOGCAT, "Order.kt:3")),
    "R8": ("kt", JVM.format("SourceFile:1", "", "Unknown Source:7")),
    "JVM cause": (
        "kt",
        "\tat com.acme.web.Order.submit(Order.kt:3)\nCaused by: java.lang.IllegalStateException\n"
        "\tat com.acme.shop.CartKt.total(Cart.kt:3)",
    ),
    "Chrome": (
        "ts",
        "at total (http://localhost:5173/lib/shop/cart.ts?t=17:2:3)\nat submit (http://localhost:5173/lib/web/order.ts:2:3)",
    ),
    "Chrome's console": ("ts", "total @ cart.ts:2\nsubmit @ order.ts:2\n(anonymous) @ main.ts:1"),
    "Firefox": ("ts", "total@https://a.example/lib/shop/cart.ts:2:3\nsubmit@https://a.example/lib/web/order.ts:2:3"),
    "Firefox's console": ("ts", "    total cart.ts:2\n    submit order.ts:2"),
    "webpack": ("ts", "at total (webpack-internal:///(app-pages-browser)/./lib/shop/cart.ts:2:3)"),
    "Bundle": (
        "ts",
        "at total2 (https://a.example/assets/index-B3x.js:40:9)\nat submit (https://a.example/assets/index-B3x.js:9:1)",
    ),
    "Our bundle, installed": (
        "ts",
        "at total (/n/node_modules/acme/dist/order.js:9:1)\nat submit (lib/web/order.ts:2:1)",
    ),
    "AddressSanitizer": (
        "cc",
        "==7==ERROR: AddressSanitizer: heap-use-after-free\n"
        "    #0 0x4f2 in shop::total(std::vector<int, std::allocator<int> > const&) const /a/lib/shop/cart.cc:2:7\n"
        "    #1 0x4f3 in submit(int) /a/lib/web/order.cc:2:3\nfreed by thread T0 here:\n"
        "    #0 0x4f4 in submit(int) /a/lib/web/order.cc:1:3\n    #1 0x4f5 in submit(int) /a/lib/web/order.cc:3",
    ),
    "ThreadSanitizer": ("cc", "  #0 total /a/lib/shop/cart.cc:2 (a+0x4f)\n  #1 submit /a/lib/web/order.cc:2 (a+0x5f)"),
    "UBSan": ("cc", "../lib/shop/cart.cc:2:9: runtime error: signed integer overflow"),
    "gdb": ("cc", "#0  total (items=1) at cart.cc:2\n#1  0x0055 in submit (items=1) at order.cc:2"),
    "Valgrind": ("cc", "==1==    at 0x4C2: total(int) (cart.cc:2)\n==1==    by 0x4C3: submit(int) (order.cc:2)"),
    "Go": ("go", "shop.total(0x1)\n\t/a/lib/shop/cart.go:2 +0x1d\nweb.submit(...)\n\t/a/lib/web/order.go:2"),
    "Rust": ("rs", "  0: shop::total\n   at ./lib/shop/cart.rs:2:3\n  1: web::submit\n   at ./lib/web/order.rs:2:3"),
}


@pytest.mark.parametrize("shape", TRACES)
def test_the_failing_file_comes_before_its_caller_and_its_namesake(tmp_path, shape):
    suffix, trace = TRACES[shape]
    leads = Locator(repository(tmp_path, suffix), None).locate(
        "It crashes", f"When I submit an order:\n```\n{trace}\n```"
    )
    best = leads.files[0]
    assert best.path.lower() == f"lib/shop/cart.{suffix}"
    assert INNERMOST in best.why
    # Dart has no grammar.
    assert best.passages[0].name == ("" if suffix == "dart" else "total")
    assert not any("admin" in reference.path for reference in leads.references)


@pytest.mark.parametrize("shape", TRACES)
def test_the_gate_knows_every_frame_and_takes_no_message_for_one(shape):
    only_a_message = shape in ("PHP warning", "Swift", "Old Swift", "UBSan")
    assert bool(FRAME.search(TRACES[shape][1])) != only_a_message


@pytest.mark.parametrize(
    "line",
    ["It fails in cart.php when I pay.", "See cart.lua: it is wrong", "1. Open the app at 10:30", "2 users at host:80"],
)
def test_a_sentence_is_no_frame(line):
    assert not FRAME.match(line)


@pytest.mark.parametrize(
    ("suffix", "frame"),
    [
        ("rb", "/g/gems/other-2.0.1/lib/shop/cart.rb:2:in `total'"),
        ("rb", "/usr/lib/ruby/3.2.0/shop/cart.rb:2:in `total'"),
        ("php", "#0 /w/vendor/other/other/lib/shop/Cart.php(3): first()"),
        ("cs", "at System.Shop.Cart.total(Int32 items) in /_/src/shop/Cart.cs:line 4"),
        ("cs", "at System.Web.Order.submit()"),
        ("swift", "Swift/Order.swift:2: Fatal error: Index out of range"),
        ("swift", "0   Other   0x0001 Order.cancel() + 8 (Order.swift:2)"),
        ("swift", "0 0x0001 total() + 8 in acme at /a/.build/checkouts/other/Sources/shop/Cart.swift:2:5"),
        ("dart", "#0      Cart.total (package:other/shop/cart.dart:2:5)"),
        ("ex", "(other 1.0.0) lib/shop/cart.ex:2: Other.Cart.total/1"),
        ("lua", "/usr/share/lua/5.1/other/shop/cart.lua:2: in function 'total'"),
        ("kt", "at org.other.shop.Cart.total(Cart.kt:3)"),
        ("kt", "at androidx.web.Order.submit(SourceFile:3)"),
        ("ts", "at total (http://localhost:5173/node_modules/.vite/deps/cart.js?v=1f:2:3)"),
        ("ts", "at total (/a/node_modules/other/dist/index.js:2:3)"),
        ("ts", "at total (https://unpkg.com/other@1/shop/cart.js:2:3)"),
        ("ts", "at total (node:internal/shop/cart:2:3)"),
        ("cc", "#0 0x4f2 in total(int) /a/build/_deps/other-src/lib/shop/cart.cc:2:7"),
        ("go", "shop.total(0x1)\n\t/a/vendor/example.com/other/shop/cart.go:2 +0x1d"),
    ],
)
def test_a_librarys_frame_never_picks_our_file_or_function(tmp_path, suffix, frame):
    checkout = repository(tmp_path, suffix)
    assert frames(unbox(frame))
    assert references(checkout, frame) == []
    assert Locator(checkout, None).locate("Crash", frame).references == ()


def test_a_caller_that_the_title_names_is_not_overruled(tmp_path):
    body = f"submit() should check the order before it is passed on.\n{TRACES['Python'][1]}"
    leads = Locator(repository(tmp_path, "py"), None).locate("`submit` passes an empty order on", body)
    assert leads.files[0].path == "lib/web/order.py"
