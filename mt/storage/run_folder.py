"""The folder of a run: what it holds, who may write to it, and whether a command continues it."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mt.config.loading import Settings, check, flatten, read_yaml, to_yaml
from mt.config.sections import Config
from mt.errors import UserError
from mt.storage import migrate
from mt.storage.atomic import PARTIALS, remove_abandoned, write_atomically
from mt.storage.checksums import changed_files, has_checksum, read_checksums
from mt.storage.model_folder import BASE
from mt.tokenizer.tokenizer import Tokenizer

log = logging.getLogger(__name__)

BUDGET_KEYS = ("training.time", "training.steps", "training.epochs")
_LOCK = ".lock"
# What a later start may change, as prefixes of keys. The corpus is compared by content instead.
_CHANGEABLE = (
    *BUDGET_KEYS, "out", "device", "threads", "decoding.", "evaluation.", "tokenizer.path",
    "teacher", "reverse", "data.monolingual", "data.dictionary",
    "training.precision", "training.micro_batch_tokens", "training.validate_every", "training.patience",
    "training.compile", "training.save_", "training.tensorboard",
    "data.train", "data.valid", "data.test", "data.root", "data.checksums", "data.cache", "data.encoding",
)  # fmt: skip
_NUMBER = int | float
_EVERY_EVENT = {"update": int} | dict.fromkeys(("epoch", "seconds", "tokens", "progress"), _NUMBER)
_METRICS_FIELDS: dict[str, dict[str, Any]] = {
    "train": _EVERY_EVENT | {"loss": _NUMBER | None, "learning_rate": _NUMBER, "tokens_per_second": _NUMBER},
    "valid": _EVERY_EVENT | {"loss": _NUMBER, "bleu": _NUMBER, "chrf": _NUMBER, "directions": dict},
}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def base(self) -> Path:
        """The published network that the run tunes, if it tunes one."""
        return self.path / BASE

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    def read_manifest(self) -> dict[str, Any] | None:
        """`run.json`, or None for a folder in which a new run may start."""
        file = self.path / "run.json"
        if not file.is_file():
            if any(self.checkpoints.glob("update-*.safetensors")):
                raise self.beyond_mending(file)
            ours = (_LOCK, ".partial-")
            if self.path.is_file() or any(not each.name.startswith(ours) for each in self.path.glob("*")):
                raise UserError(f"{self.path} exists and is not a run folder.", "Choose another $out.")
            return None
        try:
            manifest: dict[str, Any] = json.loads(file.read_bytes())
            version = manifest["format"]
        except (ValueError, KeyError, TypeError):
            raise self.beyond_mending(file) from None
        if str(version) not in migrate.READABLE_FORMATS:
            raise UserError(f"{self.path} has run format {version}, which this version cannot read.", "Upgrade mt.")
        return migrate.manifest(manifest, self._budget)

    def write_manifest(self, manifest: Mapping[str, Any]) -> None:
        write_atomically(
            self.path / "run.json", json.dumps({"format": migrate.FORMAT, **manifest}, indent=1, ensure_ascii=False)
        )

    def read_settings(self) -> Settings | None:
        """The resolved config, or None if the run has not come so far."""
        file = self.path / "config.yaml"
        if not (file.exists() or self.checkpoints.exists() or self.model.exists()):
            return None
        try:
            settings = migrate.settings(read_yaml(file))
            check(Config, settings)
        except UserError as error:
            raise self.beyond_mending(file, error.cause if file.exists() else "") from None
        if "evaluation" not in settings:  # the last section, without which the file was cut short
            raise self.beyond_mending(file)
        return settings

    def _budget(self) -> dict[str, Any]:
        return check(Config, self.read_settings() or {}).training.budget

    def read_tokenizer(self, load_tokenizer: Callable[[Path], Tokenizer]) -> Tokenizer:
        """It is checked against the model's copy, which would otherwise be mended to match it."""
        try:
            tokenizer, checksums = load_tokenizer(self.path), read_checksums(self.model)
            for name in tokenizer.files.keys() & checksums.keys():
                if not has_checksum(self.path / name, checksums[name]) and not changed_files(self.model, [name]):
                    raise UserError(f"{self.path / name} is damaged.")
            return tokenizer
        except UserError as error:
            raise UserError(error.cause, "Copy the tokenizer's files there from $folder.", folder=self.model) from None

    def write_config(self, config: Config) -> None:
        write_atomically(self.path / "config.yaml", to_yaml(config.model_dump(mode="json")))

    def read_metrics(self) -> list[dict[str, Any]]:
        """The whole lines of `metrics.jsonl`, which a run may be writing to. Damaged ones are passed over."""
        lines = self.metrics.read_bytes().split(b"\n")[:-1] if self.metrics.is_file() else []
        entries = [entry for entry in map(_json_object, lines) if entry and _is_whole(entry)]
        if len(entries) < len(lines):
            log.warning(f"{self.metrics} has {len(lines) - len(entries):,} damaged lines, which are passed over.")
        return entries

    def read_validations(self) -> dict[int, dict[str, Any]]:
        """By their update."""
        return {entry["update"]: entry for entry in self.read_metrics() if entry["event"] == "valid"}

    def read_result(self) -> dict[str, Any] | None:
        """None if `result.json` is missing or damaged."""
        return _json_object(self.result.read_bytes()) if self.result.is_file() else None

    def result_without_checkpoints(self, wanted: Config) -> dict[str, Any] | None:
        """The result of a run whose checkpoints were deleted, or None if it has learned too little to have had any."""
        if len(self.read_validations().keys() - {0}) < 2 and not self.result.is_file():
            return None
        result = self.read_result()
        if result and self._budget() == wanted.training.budget:
            return result | {"model": str(self.model)}
        raise UserError(
            f"{self.checkpoints} is gone, so the run cannot continue, and a new start would replace its model.",
            "Go on from that model with $init $run and a new $out.",
            run=self.path,
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock when its process dies, however it dies."""
        self.read_manifest()
        created = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(
                f"another process is training in {self.path}.", "Wait for it, or choose another $out."
            ) from None
        try:
            remove_abandoned(self.path.rglob(PARTIALS))
            yield
        finally:
            lock.release()
            if created and {each.name for each in self.path.iterdir()} <= {_LOCK}:  # bad input leaves nothing behind
                (self.path / _LOCK).unlink(missing_ok=True)
                self.path.rmdir()

    def refuse_changes(self, stored: Config, wanted: Config) -> None:
        old, new = (flatten(config.model_dump(mode="json")) for config in (stored, wanted))
        changed = [key for key in new | old if old.get(key) != new.get(key) and not key.startswith(_CHANGEABLE)]
        if changed:
            raise self.different_run("; ".join(f"{key} is {old.get(key)} there, not {new.get(key)}" for key in changed))

    def beyond_mending(self, file: Path, detail: str = "") -> UserError:
        """For a file that nothing else in the folder can stand in for."""
        return UserError(
            f"{file} is {'damaged' if file.exists() else 'missing'}. {detail}".rstrip(),
            "Restore it from a copy, or start from the best model with $init $folder and a new $out.",
            folder=self.model,
        )

    def different_run(self, difference: str) -> UserError:
        return UserError(
            f"{self.path} holds a different run: {difference}.",
            "Repeat its command to continue it, or choose another $out.",
        )


def _is_whole(entry: dict[str, Any]) -> bool:
    fields = _METRICS_FIELDS.get(str(entry.get("event")))
    return fields is not None and all(isinstance(entry.get(name, ""), kind) for name, kind in fields.items())


def _json_object(text: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
