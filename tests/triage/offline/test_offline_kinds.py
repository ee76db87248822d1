"""How the offline engine tells bugs, features, questions and tasks apart."""

import pytest

from caretaker.issues.report import read_report
from caretaker.issues.templates import Templates
from caretaker.triage.offline.judge import judge
from tests.rigs.offline import ANSWER, verdict

TASKS = "- [x] #101\n- [ ] #102\n- [ ] https://github.com/acme/kettle/issues/103"


def short(value):
    return value[:24]


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("How do I set a proxy?", "I am behind a company proxy and cannot find the setting in the docs."),
        ("How to use a custom serializer", "I have my own `Money` class. Where do I register it?"),
        ("How do I add a second database?", ""),
        ("What is the difference between `run` and `exec`?", "The docs mention both. Which one should I use?"),
        ("Thread safety", "Is it safe to share one client between threads? Thanks!"),
        ("Where is the cache stored?", "I want to back it up before moving to a new laptop."),
        ("Using it with Docker", "Hi, I am new to this. Could someone explain how to mount my config file?"),
        ("Testing async handlers", "What's the recommended way to test them?\n```py\nasync def get(): ...\n```"),
        ("How can I skip a missing file?", "I want the loader to go on."),
        ("Does it support HTTP/3?", "Just wondering whether this is supported."),
        ("Why is the default port 8000?", "Curious about the reasoning behind it."),
        ("License question", "Can we use this in a commercial product?"),
        ("Frage zur Lizenz", "Darf ich das kommerziell nutzen?"),
        ("Вопрос по лицензии", "Можно использовать в коммерческом продукте?"),
        ("¿Cómo configuro el proxy?", "Estoy detrás de un proxy y no encuentro la opción en la documentación."),
        ("Proxy", "Olá, como posso configurar um proxy na minha empresa?"),
        ("Comment configurer le proxy ?", "Je cherche l'option dans la documentation."),
        ("Proxy einrichten", "Wie kann ich einen Proxy einrichten? In der Dokumentation steht dazu nichts."),
        ("Come posso usare un proxy?", "Ho cercato nella documentazione ma senza risultato."),
        ("Как настроить прокси?", "Подскажите, где указать адрес сервера."),
        ("Проксі", "Підкажіть, чи можна вказати адресу проксі у файлі налаштувань?"),
        ("如何配置代理", "请问在哪里可以设置代理服务器的地址？"),
        ("プロキシの設定について", "プロキシを設定するにはどうすればいいですか。"),
        ("프록시 설정", "프록시는 어떻게 설정하나요?"),
        ("[Question] Retries and timeouts", "The second attempt waits longer than the first."),
        ("Question: licence of the icons", ""),
        ("[docs][Q&A] Plugin order", "Plugins seem to load alphabetically."),
        ("【質問】プラグインの順序", "プラグインの読み込み順について。"),
        ("[Вопрос] Порядок плагинов", "Плагины загружаются по алфавиту."),
        ("Plugin order", "### Your question\n\nPlugins seem to load alphabetically.\n\n### Version\n\n2.1"),
        ("Plugin order", "### Issue type\n\nQuestion\n\n### Details\n\nPlugins seem to load alphabetically."),
        ("Plugin order", "Type: <b>Question</b>\n\nPlugins seem to load alphabetically."),
    ],
    ids=short,
)
def test_a_support_question_is_told_and_not_asked_for_steps(title, body):
    judgement = verdict(title, body)
    assert (judgement.quality, judgement.kind, judgement.comment) == ("NEEDS_INFO", "question", "")


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Why does boil crash on zero litres?", ANSWER),
        ("Question mark in a name crashes the export", ANSWER),
        ("Zero litres", f"How to reproduce: {ANSWER} Any ideas?"),
        ("Zero litres", f"### Steps to reproduce\n{ANSWER}\n### Question\nIs this known?"),
        ("[Support] Path::parent drops the root", ANSWER),
        ("保存时崩溃怎么办", "打开一个空文件，点击保存按钮后程序立即崩溃。请问如何解决？"),
        ("Падает при сохранении", "Если открыть пустой файл и сохранить, программа падает. Как исправить?"),
        ("How to guide link is dead", "Clicking the link in the README gives a 404 instead of the guide."),
        ("Mouse tracking issue", ANSWER),
        ("Eye tracking issue for rotated screens", ANSWER),
        ("[task] Runner exits early", ANSWER),
        ("Crash on zero litres", f"{ANSWER}\n\nRelated:\n{TASKS}"),
        ("Zero litres", f"{ANSWER}\n\nRelated:\n{TASKS}"),
    ],
    ids=short,
)
def test_a_bug_that_looks_like_a_question_or_a_task_is_a_bug(title, body):
    judgement = verdict(title, body)
    assert (judgement.quality, judgement.kind) == ("OK", "bug")


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Tracking issue for the new parser", "This follows the work."),
        ("Tracking issue: crashes on Wayland", ""),
        ("New parser (tracking issue)", ""),
        ("[Epic] Offline mode", "All the work for the spring."),
        ("chore: bump the linter", ""),
        ("Release checklist 2.2", "- [ ] Tag\n- [ ] Announce"),
        ("Parser roadmap", "- [ ] #101"),
        ("v3", TASKS),
    ],
    ids=short,
)
def test_a_tracking_issue_is_a_task(title, body):
    judgement = verdict(title, body)
    assert (judgement.quality, judgement.kind, judgement.comment) == ("NEEDS_INFO", "task", "")


@pytest.mark.parametrize("heading", ["### {}\n", "**{}**\n", "{}:\n", "{}: "])
@pytest.mark.parametrize(
    "parts",
    [
        (
            "Порядок строк при экспорте",
            ("Шаги", "Отсортировать таблицу по дате и выгрузить её в CSV."),
            ("Ожидаемое поведение", "Хотелось бы, чтобы порядок строк сохранялся."),
            ("Фактическое поведение", "Строки в файле идут в случайном порядке."),
        ),
        (
            "Порядок строк при экспорте",
            ("Описание", "После выгрузки таблицы в CSV строки идут в случайном порядке, а итог равен нулю."),
            ("Ожидаемый результат", "Хотелось бы, чтобы порядок строк сохранялся."),
        ),
        (
            "Порядок рядків під час експорту",
            ("Кроки", "Відсортувати таблицю за датою і вивантажити її у CSV."),
            ("Очікувана поведінка", "Хотілося б, щоб порядок рядків зберігався."),
        ),
        (
            "Orden de las filas al exportar",
            ("Pasos para reproducir", "Ordenar la tabla por fecha y exportarla; las filas salen al azar."),
            ("Comportamiento esperado", "Me gustaría que se mantuviera el orden de las filas."),
        ),
        (
            "Ordre des lignes à l'export",
            ("Comportement actuel", "Les lignes du fichier sortent dans un ordre aléatoire après le tri."),
            ("Comportement attendu", "J'aimerais que le tri soit conservé dans le fichier."),
        ),
        (
            "Reihenfolge beim Export",
            ("Schritte", "Wenn ich die Tabelle sortiere und exportiere, ist die Reihenfolge zufällig."),
            ("Erwartetes Verhalten", "Es wäre schön, wenn die Sortierung erhalten bliebe."),
        ),
        (
            "导出后行的顺序变了",
            ("复现步骤", "按日期排序表格，然后导出为文件，行的顺序是随机的。"),
            ("期望结果", "希望能保持排序后的顺序。"),
        ),
        (
            "エクスポートで行の順序が変わる",
            ("再現手順", "表を日付で並べ替えてから書き出すと、行がばらばらの順になります。"),
            ("期待する動作", "並べ替えた順のまま出力してほしい。"),
        ),
        (
            "Rows are shuffled on export",
            ("Steps to reproduce", "Sort the table by date and export it. The rows come out in random order."),
            ("Expected behavior", "I would like the order to be kept. It would be nice to get what I see."),
        ),
    ],
    ids=lambda parts: parts[1][0],
)
def test_a_wish_under_expected_is_not_a_feature(heading, parts):
    title, *sections = parts
    judgement = verdict(title, "\n\n".join(heading.format(name) + text for name, text in sections))
    assert (judgement.quality, judgement.kind) == ("OK", "bug")


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Тёмная тема", "### Описание\nПредлагаю тёмную тему.\n### Ожидаемое поведение\nХотелось бы выбирать её."),
        ("深色模式", "### 期望的功能\n希望能增加深色模式，晚上使用更舒服。"),
        ("Dark mode?", "Would it be possible to add a dark theme? It would be nice for working at night."),
    ],
    ids=short,
)
def test_a_wish_that_stands_alone_is_a_feature(title, body):
    judgement = verdict(title, body)
    assert (judgement.quality, judgement.kind) == ("FEATURE", "feature")


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Crash when I open settings", "Hi, I am trying to open them and get a TypeError. Can anyone help? Thanks!"),
        ("Cart total", "I added two items and my total is 0. I expected 20. Am I doing something wrong?"),
        ("Export drops last row", "When I export my table the last row is missing. Is this a bug?"),
        ("It doesn't work", "Please help me, I need it for my job."),
    ],
    ids=short,
)
def test_a_newcomers_manner_does_not_make_a_bug_a_question(title, body):
    assert verdict(title, body).kind == "bug"


def labelled(kind, title, body=""):
    return judge(read_report(title, body, Templates()), (), known_kind=kind)


@pytest.mark.parametrize(
    ("kind", "quality"), [("bug", "OK"), ("feature", "FEATURE"), ("question", "NEEDS_INFO"), ("task", "NEEDS_INFO")]
)
@pytest.mark.parametrize("title", ["Crash on zero litres", "[Feature] Zero litres", "[Question] Zero litres"])
def test_the_kind_that_people_set_wins(kind, quality, title):
    judgement = labelled(kind, title, ANSWER)
    assert (judgement.quality, judgement.kind, judgement.comment) == (quality, kind, "")


@pytest.mark.parametrize(("title", "body"), [("bug", ""), ("test", "qwerty")])
def test_a_known_bug_may_be_thin_but_is_never_empty(title, body):
    judgement = labelled("bug", title, body)
    assert (judgement.quality, judgement.kind) == ("NEEDS_INFO", "bug")
    assert "steps" in judgement.comment


def test_a_known_bug_is_no_advert():
    advert = ("Banner", "Best online casino! Click here for free spins: https://example.com")
    assert (labelled(None, *advert).quality, labelled("bug", *advert).kind) == ("SPAM", "bug")


@pytest.mark.parametrize("kind", ["bug", "feature", "question", "task"])
def test_a_security_report_comes_before_a_known_kind(kind):
    assert labelled(kind, "SQL injection in search", ANSWER).sensitive


@pytest.mark.parametrize(
    ("title", "log"),
    [("pip install fails", "ModuleNotFoundError: No module named 'distutils'"), ("Cannot install", "npm ERR! code 1")],
    ids=["pip", "npm"],
)
def test_asking_how_to_fix_a_pasted_failure_is_no_question(title, log):
    body = f"I am trying to install it on my laptop.\n\n```\n{log}\n```\n\nHow can I fix this? Thanks for any help."
    assert verdict(title, body).kind == "bug"
