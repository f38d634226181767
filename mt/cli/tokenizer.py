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
    source_lang: o.SourceLang = None,
    target_lang: o.TargetLang = None,
    source_column: o.SourceColumn = None,
    target_column: o.TargetColumn = None,
    encoding: o.Encoding = None,
    assignments: o.Assignments = None,
    device: o.UnusedDevice = None,
    threads: o.UnusedThreads = None,
) -> None:
    """Train only the tokenizer, so that several models can share it."""
    settings = o.corpus_settings(locals(), "out")
    from mt.config.loading import build_config
    from mt.corpus.cache import gather_material
    from mt.files import atomic_folder
    from mt.training.prepare import measure_corpus, obtain_tokenizer
    from mt.training.recipe import vocab_size

    with atomic_folder(out) as folder:
        asked = build_config(settings)
        material = gather_material(asked.data)
        chosen = build_config(settings, {"tokenizer": {"vocab_size": vocab_size(measure_corpus(material, asked))}})
        trained = obtain_tokenizer(material.survey, chosen.tokenizer)
        trained.save(folder)
    print(f"{out}: {len(trained):,} pieces")
