"""Hide secrets in the events that a Python caller is given, since it may log them."""

from collections.abc import Collection
from dataclasses import replace

from caretaker.agent.events import Listener
from caretaker.domain.text.secrets import mask_json


def masking(listen: Listener, secrets: Collection[str]) -> Listener:
    return lambda event: listen(replace(event, **mask_json(vars(event), secrets)))
