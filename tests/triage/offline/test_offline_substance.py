"""Reports and replies that have words, but give nothing to go on."""

import pytest

from caretaker.domain.issue.issue import Reply
from caretaker.domain.text.marker import with_marker
from caretaker.domain.verdict.result import DEFAULT_QUESTIONS
from caretaker.issues.report import read_report
from caretaker.issues.templates import Templates
from caretaker.triage.offline.judge import judge, nothing_matches
from tests.rigs.offline import ANSWER, verdict

VAGUE = ("It doesn't work", "Please help")
FORM = (
    "### What happened?\n\n{0}\n\n### Steps to reproduce\n\n{0}\n\n### What I expected to see instead\n\n{0}\n\n"
    "### Version\n\n{0}\n\n### Relevant log output\n\n```shell\n{0}\n```"
)
FILLERS = [".", "...", "-", "?", "n/a", "N/A.", "NA", "none", "x", "idk", "asdf", "see title", "无", "特になし", "нет"]
FILE = "[crash_log.zip](https://github.com/user-attachments/files/123/crash_log.zip)"
FOOTERS = [
    "Reply here and mention `@caretaker-agent`, and the report will be read again.",
    "When you have these, run `/caretaker triage` so that the bot looks at the failing case once more.",
]
MODEL_QUESTIONS = (
    "Thanks for the report. To find the cause:\n\n1. What does `kettle --verbose` print when it fails?\n"
    "2. Does it still crash after deleting `~/.kettle/cache.db`?"
)


def short(value):
    return value[:24]


def is_asked_for_more(judgement):
    return (judgement.quality, judgement.kind) == ("NEEDS_INFO", "bug") and "\n- " in judgement.comment


@pytest.mark.parametrize("filler", FILLERS)
def test_a_form_of_fillers_says_no_more_than_its_title(filler):
    assert verdict("[Bug]: ", FORM.format(filler)).quality == "EMPTY"
    assert is_asked_for_more(verdict("Export fails for large tables", FORM.format(filler)))


@pytest.mark.parametrize(
    "body",
    [
        "**Steps to reproduce:** n/a\n**Expected behavior:** n/a\n**Actual behavior:** n/a",
        "### Steps\n1. none\n2. none\n### Logs\n```\n.\n.\n```",
        "It doesn't work\n\n### Logs\n```text\nN/A\n```",
        FORM.replace("What I expected to see instead", "Expected").format("Export fails for large tables"),
    ],
    ids=short,
)
def test_fillers_in_other_shapes_add_nothing(body):
    assert is_asked_for_more(verdict("Export fails for large tables", body))


def test_a_true_answer_that_looks_like_a_filler_is_kept():
    body = "`lookup('a')` should return 1.\n\n### Actual\n\n```\nNone\n```"
    assert read_report("Wrong result", body, Templates()).text == body
    assert verdict("Wrong result", body).quality == "OK"


@pytest.mark.parametrize(
    "reply",
    [
        "I am out of the office until 5 January with limited access to email. I will respond when I return. "
        "For urgent matters, please contact Jane Doe at the front desk.",
        "Thank you for your email. I'm currently on parental leave and will be back in March. If you need anything "
        "before then, my colleague Sam handles invoices, deliveries and supplier contracts.",
        "Automatic reply: Re: [acme/kettle] It doesn't work\n\nOur team is at a conference. Mail isn't forwarded.",
        "Delivery Status Notification (Failure)\n\nError: 550 5.1.1 The mailbox was not found when delivering.",
        "We have received your request and a ticket was opened. An agent will contact you within two business days.",
        "Sorry, busy week. I'll send the logs and the exact steps when I get back to my desk on Monday.",
        "Any updates on this? It has been three weeks since anyone from the team looked here.",
        "Ok\n\nSent from my iPhone\n\nOn 3 May 2026, at 10:02, Caretaker <bot@example.com> wrote:\n> Which steps?",
        "Ok\n\n-----Original Message-----\nFrom: Bot\nWhat does `kettle --verbose` print when it fails on start?",
        "Thanks! Could you provide the steps to reproduce and the output of `kettle --version` when you can?",
        "Ich bin bis zum 5. Januar nicht im Büro. Nach meiner Rückkehr werde ich Ihre Nachricht bearbeiten.",
        "Je suis absent jusqu'au 5 janvier. Je répondrai à votre message après mon retour de congés.",
        "Estoy fuera de la oficina hasta el 5 de enero. Responderé a su mensaje cuando regrese.",
        "Estou de férias até 5 de janeiro. Responderei à sua mensagem quando voltar ao trabalho.",
        "Sono fuori ufficio fino al 5 gennaio. Risponderò al messaggio dopo il mio rientro.",
        "Я в отпуске до 5 января. Отвечу на ваше письмо после возвращения в офис.",
        "这是来自QQ邮箱的假期自动回复邮件。\n\n您好，我最近正在休假中，无法亲自回复您的邮件。我将在假期结束后，尽快给您回复。",
        "您好，您的邮件我已收到，我会在看到后尽快给您回复，祝您生活愉快。",
        "1月5日まで不在にしております。お急ぎの場合は担当の田中までご連絡ください。",
        "1월 5일까지 휴가 중입니다. 급한 일이 있으면 담당자에게 연락해 주세요.",
    ],
    ids=short,
)
def test_an_automatic_or_holding_reply_changes_nothing(reply):
    assert verdict(*VAGUE, reply) == verdict(*VAGUE)


@pytest.mark.parametrize(
    "reply",
    [
        f"Sorry, I was on vacation. {ANSWER}\n\nSent from my iPhone",
        "Thanks for the reply, the whole window freezes when I export an empty table to PDF.",
        "The out of office banner crashes the calendar when its end date is left empty.",
        "I'll send more later. For now:\n```\nKeyError: 'port'\n```",
        f"On 3 May 2026, Caretaker wrote:\n> Which steps?\n\n{ANSWER}",
        "It happens when I export an empty table to PDF from the reports page.\n\nBest regards,\nSam",
    ],
    ids=short,
)
def test_an_answer_counts_whatever_comes_with_it(reply):
    assert verdict(*VAGUE, reply).quality == "OK"


@pytest.mark.parametrize("footer", FOOTERS, ids=short)
@pytest.mark.parametrize(
    "questions",
    [verdict(*VAGUE).comment, verdict("動かない", "アプリが動かないです").comment, DEFAULT_QUESTIONS, MODEL_QUESTIONS],
    ids=short,
)
def test_our_questions_pasted_into_a_reply_are_not_the_reporters_words(questions, footer):
    ours = with_marker(f"{questions}\n\n{footer}", "caretaker-1a2b-questions")
    assert verdict(*VAGUE, f"No idea.\n\n{ours}") == verdict(*VAGUE)
    assert verdict(*VAGUE, f"{ANSWER}\n\n{ours}").quality == "OK"
    assert verdict(*VAGUE, ours.replace(questions, f"{questions} {ANSWER}")).quality == "OK"


def test_our_questions_are_known_without_the_marker_and_however_they_are_wrapped():
    ours = f"{MODEL_QUESTIONS}\n\n{FOOTERS[1]}"
    pasted = ours.replace("`", "").replace(" when ", "\nwhen ")
    replies = [Reply("1", "bot", ours), Reply("2", "reporter", f"No idea.\n\n{pasted}")]
    assert judge(read_report(*VAGUE, Templates()), replies) == verdict(*VAGUE)


def test_a_holding_reply_cannot_hide_a_security_report():
    assert verdict(*VAGUE, "Please contact me about the SQL injection that I found.").sensitive


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Broken again", f"Nothing works, see attached.\n\n{FILE}"),
        ("Export fails", FILE),
        ("Export fails", "Logs: https://github.com/acme/kettle/files/123/kettle_debug.log"),
        ("App is broken", "Everything you need is in this recording: https://www.loom.com/share/0a1b_cd"),
        ("Sync", f"I have attached the full diagnostics bundle from my machine, please take a look at it. {FILE}"),
        (
            "Worst update ever",
            "This is unacceptable. We have been paying for two years and my whole team lost a day of work. "
            f"You should be ashamed. Look at the attached file and fix it.\n\n{FILE}",
        ),
        ("Terrible", "What a useless release, I wasted my entire morning. See the screenshot. ![a](https://e.com/a)"),
        ("Не работает", f"Это ужасно, сколько можно ломать программу. Все подробности во вложении. {FILE}"),
        ("不能用了", f"这个版本太烂了，具体情况请看附件里面的日志。{FILE}"),
    ],
    ids=short,
)
def test_a_complaint_whose_substance_is_an_attachment_is_asked_for_more(title, body):
    assert is_asked_for_more(verdict(title, body))


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Crash", f"{ANSWER} The log is attached. {FILE}"),
        ("Viewer crashes when opening a PDF with rotated pages", FILE),
        ("Export", f"This is frustrating. The export freezes when the table has an empty column. {FILE}"),
        ("Attachments lose their names", f"Every attached file is renamed to a number in the sent folder. {FILE}"),
    ],
    ids=short,
)
def test_an_attachment_or_anger_beside_an_account_does_no_harm(title, body):
    assert verdict(title, body).quality == "OK"


@pytest.mark.parametrize(
    "body",
    [
        "## 概要\n保存時に文字化けします。\n"
        "## 再現手順\n１．新規作成\n２．「あ」と入力\n３．保存して開き直す\n## 環境\nWindows 11",
        "### What happened?\n\n日本語を入力して保存し、開き直すと文字化けします。\n\n### Version\n\n2.1",
        "【現象】保存後に文字化け\n【手順】①新規作成 ②日本語を入力 ③保存\n【期待】入力どおりに表示",
        "保存すると文字化けします。ログは次のとおりです。\n\nThe file is not valid and it cannot be opened",
    ],
    ids=range(4),
)
def test_a_complete_japanese_report_is_ok_and_any_question_is_in_japanese(body):
    assert verdict("保存すると文字化けする", body).quality == "OK"
    judgement = nothing_matches(read_report("保存すると文字化けする", body, Templates()))
    assert is_asked_for_more(judgement)
    assert "どのコマンド" in judgement.comment


def test_a_report_that_leads_nowhere_is_not_asked_for_the_error_that_it_gave():
    comment = nothing_matches(read_report("Crash", ANSWER, Templates())).comment
    assert "Which command" in comment
    assert "error message" not in comment
