"""Shortening logs and leaving prose whole."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretaker.issues.logs import MAX_TEXT, shorten_logs

ERROR = "ValueError: pressure out of range"


def noise(count, separator="\n"):
    return separator.join(f"2024-05-01 10:00:{n % 60:02} INFO polled sensor {n}" for n in range(count))


@pytest.mark.parametrize("wrap", ["{}", "```\n{}\n```"])
@pytest.mark.parametrize("separator", ["\n", " "])
def test_a_huge_log_keeps_its_ends_and_the_error_between_them(wrap, separator):
    log = separator.join([noise(700, separator), ERROR, noise(701, separator)])
    short = shorten_logs(f"It stops at noon.\n\n{wrap.format(log)}\n\nRestarting it helps for a day.")
    assert len(short) < 8_000
    for part in ("It stops at noon.", "sensor 0", ERROR, "sensor 700", "Restarting it helps", "left out"):
        assert part in short
    assert short.count("```") == wrap.count("```")


def test_a_deep_trace_inside_a_log_keeps_its_first_and_last_frames():
    frames = "\n".join(f'  File "kettle/step{n}.py", line 3, in run\n    step{n + 1}()' for n in range(400))
    short = shorten_logs(f"```\n{noise(300)}\nTraceback (most recent call last):\n{frames}\n{ERROR}\n{noise(300)}\n```")
    assert all(part in short for part in ("step0.py", "step2.py", "step397.py", "step399.py", ERROR))
    assert "step200.py" not in short


def test_a_repeated_error_does_not_crowd_out_a_rare_one():
    retries = "\n".join(f"ERROR retry {n} failed" for n in range(1500))
    assert "ERROR disk is full" in shorten_logs(f"{retries}\nERROR disk is full\n{retries}")


@pytest.mark.parametrize(
    "prose",
    [
        "保存文件的时候程序会崩溃。" * 5000,
        "保存文件的时候程序会崩溃。\n" * 4600,
        "".join(f"第{n}步：点击保存，程序报错。\n" for n in range(3500)),
        "```\n" + "保存文件的时候程序会崩溃。\n" * 4600 + "```",
        "".join(f"On day {n} I pressed the button and got an error again.\n" for n in range(1100)),
        "I pressed the button and nothing came of it. " * 1450,
    ],
    ids=range(6),
)
def test_prose_that_github_accepts_is_kept_whole(prose):
    assert shorten_logs(prose) == prose


def test_anything_longer_is_shortened_in_the_middle():
    filler = "I pressed the button again. " * 4500
    short = shorten_logs(f"First. {filler}{ERROR}. {filler}Last.")
    assert len(short) <= MAX_TEXT
    assert short.startswith("First.")
    assert short.endswith("Last.")
    assert ERROR in short


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["\n", "```\n", " at a.js:1\n", "Error 1\n", "好", "a ", "{}"]),
            st.integers(1, 4000),
        ),
        max_size=8,
    )
)
def test_no_text_grows_or_stays_over_the_limit(runs):
    text = "".join(part * times for part, times in runs)
    assert len(shorten_logs(text)) <= min(len(text), MAX_TEXT)
