"""Local models in memory: loaded when they are needed, few at a time, and let go when they are idle."""

import ctypes
import gc
import hashlib
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evalcore.domain.errors import FatalCallError
from evalcore.domain.text import excerpt
from evalcore.models.compute import in_thread

IDLE_SECONDS = 120
# Long enough that a failed download is not tried again for every case of a run.
_RETRY_LOADING_SECONDS = 20
_LONGEST_TIMEOUT_SECONDS = 2_000_000

_SETTINGS = {
    # Threads that spin for long make a batch many times slower as soon as anything else wants a core.
    "OMP_WAIT_POLICY": "PASSIVE",
    "GOMP_SPINCOUNT": "5000",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
}

# transformers' lazy imports and weight loading are not safe across threads.
_importing = threading.Lock()


@dataclass(frozen=True)
class ModelVersion:
    name: str
    # A hub's commit, or a stamp of a folder's files. None where it cannot be told.
    revision: str | None

    def download(self) -> None:
        """Loading would do it too, but would hold up the other models meanwhile."""
        # Whatever is wrong with the name or the network, loading will say.
        with suppress(Exception):
            from huggingface_hub import snapshot_download, try_to_load_from_cache

            weights = ("model.safetensors", "model.safetensors.index.json")
            if not (
                Path(self.name).is_dir() or any(try_to_load_from_cache(self.name, file) for file in weights)
            ):
                snapshot_download(self.name, revision=self.revision, allow_patterns="model*.safetensors")


async def version_of(name: str) -> ModelVersion:
    return await in_thread(lambda: held_version(name))


def held_version(name: str) -> ModelVersion:
    """A model from the hub stays at the commit that was first downloaded, so its results do not drift."""
    set_up_libraries()
    return ModelVersion(name, _revision(name))


def set_up_libraries() -> None:
    """They read these when they are imported."""
    for setting, value in _SETTINGS.items():
        os.environ.setdefault(setting, value)
    # A set-up for a mirror may ask for a timeout of years, with which every new connection fails.
    if (timeout := os.environ.get("HF_HUB_ETAG_TIMEOUT", "")).isdecimal():
        os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(timeout), _LONGEST_TIMEOUT_SECONDS))


def _revision(name: str) -> str | None:
    # Whatever is wrong with the name or the network, loading will say.
    with suppress(Exception):
        if Path(name).is_dir():
            files = {str(file.resolve()): file.stat() for file in Path(name).rglob("*") if file.is_file()}
            stamps = sorted((path, about.st_size, about.st_mtime_ns) for path, about in files.items())
            return hashlib.sha256(repr(stamps).encode()).hexdigest()
        with _importing:
            from huggingface_hub import hf_hub_download, try_to_load_from_cache

        held = try_to_load_from_cache(name, "config.json")
        return Path(held if isinstance(held, str) else hf_hub_download(name, "config.json")).parent.name
    return None


class Shelf[T]:
    """The models of one kind in this process, however many runs use them."""

    def __init__(self, loader: Callable[[ModelVersion], T], most: int) -> None:
        self._loader = loader
        self._most = most
        # With the time of their last use.
        self._loaded: dict[ModelVersion, tuple[T, float]] = {}
        self._failures: dict[ModelVersion, tuple[str, float]] = {}
        # torch already spreads one batch over the cores, and two at once only slow each other down.
        self._in_use = threading.Lock()
        self._sweeper: threading.Timer | None = None

    def use[R](self, version: ModelVersion, work: Callable[[T], R]) -> R:
        """It blocks, so it is for a thread. Nothing else may keep the model, or its memory would stay."""
        with self._in_use:
            if version not in self._loaded:
                self._let_go(sorted(self._loaded, key=lambda held: -self._loaded[held][1])[self._most - 1 :])
            model = self._loaded[version][0] if version in self._loaded else self._load(version)
            try:
                return work(model)
            finally:
                self._loaded[version] = model, time.monotonic()
                self._sweep_later()
                _give_back_memory()

    def _load(self, version: ModelVersion) -> T:
        message, retry_at = self._failures.get(version, ("", 0))
        if time.monotonic() >= retry_at:
            try:
                with _importing:
                    return self._loader(version)
            except Exception as error:
                message = (
                    f"The model '{version.name}' could not be downloaded or loaded. Check its name and that "
                    f"huggingface.co can be reached. ({excerpt(str(error), 200)})"
                )
                self._failures[version] = message, time.monotonic() + _RETRY_LOADING_SECONDS
        raise FatalCallError(message)

    def _sweep_later(self) -> None:
        if self._loaded and self._sweeper is None:
            idle_at = min(used for _, used in self._loaded.values()) + IDLE_SECONDS
            self._sweeper = threading.Timer(idle_at - time.monotonic(), self._sweep)
            self._sweeper.daemon = True
            self._sweeper.start()

    def _sweep(self) -> None:
        with self._in_use:
            self._sweeper, since = None, time.monotonic() - IDLE_SECONDS
            self._let_go([version for version, (_, used) in self._loaded.items() if used <= since])
            self._sweep_later()

    def _let_go(self, versions: list[ModelVersion]) -> None:
        for version in versions:
            del self._loaded[version]
        if versions:
            # A model's parts refer to each other.
            gc.collect()
            _give_back_memory()


def _give_back_memory() -> None:
    """glibc keeps what each thread has freed, which here is hundreds of megabytes, unless it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
