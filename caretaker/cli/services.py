"""The commands that keep a store moving: `serve`, `relay` and `sweep`."""

from caretaker.cli.console import say
from caretaker.cli.logs import start_logging
from caretaker.cli.process import stop_on_sigterm
from caretaker.domain.text.wording import plural
from caretaker.setup.facade import Caretaker


def serve(host: str, port: int) -> None:
    from caretaker.server.listen import bind, listen
    from caretaker.server.webhook import webhook_app

    queue = _start().queue()
    listener = bind(host, port)
    with queue.working():
        listen(webhook_app(queue), listener)


def relay(host: str, port: int) -> None:
    from caretaker.server.listen import bind, listen
    from caretaker.server.relay import relay_app

    listen(relay_app(_start().relay()), bind(host, port))


def sweep(now: bool) -> int:
    swept = _start().sweep(now)
    ended = ", ".join(f"{count} {status}" for status, count in swept.statuses.most_common())
    say(f"Swept {plural(swept.statuses.total(), 'issue')}: {ended}." if ended else "Nothing was due.")
    if swept.next_due:
        say(f"The next is due at {swept.next_due:%Y-%m-%d %H:%M:%S} UTC; see `caretaker status`.")
    return 0 if swept.succeeded else 1


def _start() -> Caretaker:
    app = Caretaker()
    start_logging(app.secrets)
    stop_on_sigterm()
    return app
