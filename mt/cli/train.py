"""`mt train`"""

import logging
import os
import sys
import time as clock
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

from mt.cli import options as o
from mt.cli.options import option

_STARTED = clock.monotonic()
_HELD_OUT, _BUDGET, _LITTLE = "Validation and test data", "Budget", "With little data"
_SCORES = {
    "before": "before fine-tuning (greedy)",
    "valid": "validation (greedy)",
    "test_before": "before fine-tuning, test",
    "test": "test",
}


def train(
    config: o.ConfigArgument = None,
    project: Annotated[Path | None, option("Learn from the approved translations of this config's project.")] = None,
    out: Annotated[Path | None, option("The run folder.")] = None,
    source: o.Source = None,
    target: o.Target = None,
    corpus: o.Corpus = None,
    align: o.Align = False,
    source_lang: o.SourceLang = None,
    target_lang: o.TargetLang = None,
    both_directions: o.BothDirections = False,
    source_column: o.SourceColumn = None,
    target_column: o.TargetColumn = None,
    encoding: o.Encoding = None,
    letters: o.Letters = None,
    valid_source: Annotated[list[Path] | None, option("Default: training pairs are held out.", panel=_HELD_OUT)] = None,
    valid_target: Annotated[list[Path] | None, option("Its translation.", panel=_HELD_OUT)] = None,
    test_source: Annotated[list[Path] | None, option("Scored when training ends.", panel=_HELD_OUT)] = None,
    test_target: Annotated[list[Path] | None, option("Its translation.", panel=_HELD_OUT)] = None,
    time: Annotated[str | None, option("Wall time of the whole command: 200s, 10m, 2h.", panel=_BUDGET)] = None,
    steps: Annotated[int | None, option("Number of updates.", panel=_BUDGET)] = None,
    epochs: Annotated[float | None, option("Passes over the data.", panel=_BUDGET)] = None,
    init: Annotated[
        str | None, option("Fine-tune this model: a folder, or hf:NAME.", panel=_LITTLE, metavar="MODEL")
    ] = None,
    monolingual: Annotated[
        list[Path] | None, option("Target text to back-translate, or source text for a teacher.", panel=_LITTLE)
    ] = None,
    reverse: Annotated[
        str | None, option("Back-translate with this model. Default: one is trained.", panel=_LITTLE, metavar="MODEL")
    ] = None,
    dictionary: Annotated[list[Path] | None, option("A word list to learn from.", panel=_LITTLE)] = None,
    teacher: Annotated[
        list[Path] | None, option("Distil this folder or hf:NAME. Several form an ensemble.", panel=_LITTLE)
    ] = None,
    near_matches: Annotated[
        bool, option("Teach the model to use near matches from a memory.", "--near-matches", panel=o.SETTINGS)
    ] = False,
    preset: Annotated[
        str | None,
        option(
            "tiny, small, base, big or classic. Default: one that fits the corpus and the budget.", panel=o.SETTINGS
        ),
    ] = None,
    seed: Annotated[int | None, option("Decides weights, data order and dropout.", panel=o.SETTINGS)] = None,
    assignments: o.Assignments = None,
    device: o.Device = None,
    threads: o.Threads = None,
    gpus: Annotated[int | None, option("Train on this many GPUs of this machine.", panel=o.HARDWARE, min=1)] = None,
) -> None:
    """Train a translator. The same command again resumes."""
    config = config or project
    settings = o.corpus_settings(locals(), "gpus", "project")
    with _project_runs(project, settings) if project else nullcontext([settings]) as runs:
        if gpus and "LOCAL_RANK" not in os.environ:
            _relaunch(gpus, settings.get("device", "cuda"))
        from mt.training.run import run_training

        for number, each in enumerate(runs):
            _report(run_training(each, clock.monotonic() if number else _STARTED))


def _project_runs(project: Path, settings: dict[str, Any]) -> AbstractContextManager[list[dict[str, Any]]]:
    from mt.localise.project.approved import training_runs
    from mt.localise.project.files import Project

    return training_runs(Project.read(project), settings)


def _report(result: dict[str, Any]) -> None:
    from mt.training.metrics_log import describe

    for name, label in _SCORES.items():
        for direction, scores in result.get(name, {}).get("directions", {}).items():
            print(f"{label} {direction}: {describe(scores)}  {scores['signature']}")
    if result:
        print(f"model: {result['model']}", flush=True)
    for line in result.get("advice", ()):
        logging.getLogger(__name__).info(line)


def _relaunch(processes: int, device: str) -> None:
    """Replace this process with torchrun, which starts the same command once for each GPU."""
    from mt.devices.hardware import open_device

    open_device("cuda" if device == "auto" else device, None, processes - 1)
    if processes > 1:
        launcher = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"]
        os.execv(sys.executable, [sys.executable, *launcher, "-m", "--", "mt", *sys.argv[1:]])
