"""Choose the engine, and check its settings without loading its SDK."""

import threading
from collections.abc import Callable, Sequence
from importlib.util import find_spec

from caretaker.agent.loop import Agent
from caretaker.agent.model import Chat, ChatModel, ToolSpec
from caretaker.agent.policy import load_policy
from caretaker.domain.config import ModelChoice
from caretaker.domain.errors import SettingsError
from caretaker.setup.settings import DEFAULT_MODEL, Settings
from caretaker.triage.engines import Engine, ModelEngine, OfflineEngine


def make_engine(settings: Settings) -> Engine:
    name = settings.caretaker_engine or "gemini"
    if name == "offline":
        return OfflineEngine(settings.caretaker_offline_ready)
    model = _gemini(settings) if name == "gemini" else _openai(settings)
    return ModelEngine(name, Agent(model, load_policy(), settings.caretaker_model_timeout))


def _gemini(settings: Settings) -> ChatModel:
    if not settings.has_gemini:
        raise SettingsError("GEMINI_API_KEY is not set. Set it, or CARETAKER_ENGINE=offline to use no model.")
    name = settings.caretaker_model or DEFAULT_MODEL
    if settings.on_vertex:
        settings.require("GOOGLE_CLOUD_PROJECT", "Name the project for Vertex AI, which is never sent a Gemini key.")

    def load() -> ChatModel:
        from caretaker.adapters.models.gemini import Gemini

        if settings.on_vertex:
            return Gemini(name, project=settings.google_cloud_project, location=settings.google_cloud_location)
        return Gemini(name, api_key=settings.google_api_key or settings.gemini_api_key)

    return LazyModel(name, load)


def _openai(settings: Settings) -> ChatModel:
    if find_spec("openai") is None:
        raise SettingsError('The openai engine is an extra. In the clone, run: pip install ".[openai]"')
    name = settings.require("CARETAKER_MODEL", "Name the model that the OpenAI-compatible server should use.")
    if not settings.openai_api_key:
        settings.require("OPENAI_BASE_URL", "Give the server's address, such as http://localhost:11434/v1.")

    def load() -> ChatModel:
        from caretaker.adapters.models.openai_compatible import OpenAICompatible

        return OpenAICompatible(name, settings.openai_api_key, settings.openai_base_url)

    return LazyModel(name, load)


class LazyModel:
    """A model that loads its SDK at the first conversation, which a job with nothing to do never starts."""

    def __init__(self, name: str, load: Callable[[], ChatModel]) -> None:
        self.name = name
        self._load = load
        self._lock = threading.Lock()
        self._model: ChatModel | None = None

    def start(self, system: str, tools: Sequence[ToolSpec], choice: ModelChoice) -> Chat:
        with self._lock:
            self._model = self._model or self._load()
        return self._model.start(system, tools, choice)
