"""`mt tokenizer`"""

from pathlib import Path
from typing import Annotated

from mt.cli import options as o
from mt.cli.options import option


def tokenizer(
    out: Annotated[Path, option("The folder to write. `tokenizer.path` reuses it.")],
    config: o.ConfigArgument = None,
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
    assignments: o.Assignments = None,
    threads: o.Threads = None,
) -> None:
    """Train only the tokenizer, so that several models can share it."""
    settings = o.corpus_settings(locals(), "out")
    from mt.config.loading import UserSettings
    from mt.corpus.splits import training_splits
    from mt.dataset.build import obtain_tokenizer
    from mt.storage.atomic import atomic_folder
    from mt.storage.model_folder import write_tokenizer
    from mt.training.corpus_size import measure_corpus
    from mt.training.recipe import vocab_size

    with atomic_folder(out) as folder:
        asked = UserSettings(settings)
        splits = training_splits(asked.config.data, asked.config.threads)
        chosen = asked.over({"tokenizer": {"vocab_size": vocab_size(measure_corpus(splits, asked.config))}})
        trained = obtain_tokenizer(splits, chosen)
        write_tokenizer(folder, trained)
    print(f"{out}: {len(trained):,} pieces")
