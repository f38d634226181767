"""The methods of docs/little-data.md, on Multi30k: python -m scripts.benchmarks.little_data WORK MULTI30K METHOD

METHOD is fine-tuning, published, languages, back-translation, distillation or student. Scores are BLEU on test2016.
Every run has one thread. Finished runs are kept in WORK and not repeated.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import mt
from mt.files import read_lines
from mt.storage.atomic import write_atomically
from scripts.benchmarks.measuring import MT, measure, print_table

WORK, CORPUS = map(Path, sys.argv[1:3])
TEACHER_SHAPE, STUDENT_SHAPE = (3, 2, 128), (2, 1, 128)
T5 = "hf:google-t5/t5-small"


def lines(split, language):
    return list(read_lines(CORPUS / f"{split}.{language}.gz"))


def part(language, start=0, end=None):
    path = WORK / f"train-{start}-{end}.{language}"
    write_atomically(path, "".join(line + "\n" for line in lines("train", language)[start:end]))
    return path


def train(name, targets, *options, pairs=None):
    for target in targets:
        options += ("--source", part("en", 0, pairs), "--target", part(target, 0, pairs))
        options += ("--valid-source", CORPUS / "val.en.gz", "--valid-target", CORPUS / f"val.{target}.gz")
    measure(*MT, "train", *options, "--threads", 1, "--out", WORK / name)
    return WORK / name


def shaped(encoder_layers, decoder_layers, width):
    shape = {"encoder_layers": encoder_layers, "decoder_layers": decoder_layers, "width": width}
    shape |= {"heads": width // 64, "feed_forward": 2 * width}
    return [word for key, value in shape.items() for word in ("--set", f"model.{key}={value}")]


def test(models, target, **decoding):
    """BLEU, the seconds that decoding took, and the translations."""
    translator, sources = mt.Translator.load(models, threads=1, **decoding), lines("test_2016_flickr", "en")
    start = time.monotonic()
    output = translator.translate(sources, to=target)
    seconds = time.monotonic() - start
    bleu = mt.evaluate(output, lines("test_2016_flickr", target), resamples=0)["systems"][0]["bleu"]["score"]
    return f"{bleu:.2f}", f"{seconds:.1f} s", output


def single(target):
    return train(f"en-{target}", [target], *shaped(*TEACHER_SHAPE), "--epochs", 5)


def fine_tuning():
    starts = {"from-nothing": (), "fine-tuned": ("--init", single("de"))}

    def bleu(name, seconds):
        return test(train(f"{name}-{seconds}", ["fr"], *starts[name], "--time", seconds, pairs=2000), "fr")[0]

    print_table(["", "40 s", "120 s"], [[name, bleu(name, 40), bleu(name, 120)] for name in starts])


def published():
    starts = {"from-nothing": (), "from-t5": ("--init", T5)}

    def bleu(name, pairs):
        return test(train(f"{name}-{pairs}", ["de"], *starts[name], "--time", "3m", pairs=pairs), "de", beam=1)[0]

    print_table(["pairs", *starts], [[size, *(bleu(name, size) for name in starts)] for size in (2000, 10_000, 29_000)])


def languages():
    both = train("en-de-fr", ["de", "fr"], *shaped(*TEACHER_SHAPE), "--epochs", 5)
    words = {language: Counter(" ".join(lines("train", language)).split()) for language in ("de", "fr")}

    def language_of(line):
        """The one in which more of its words are more frequent."""
        return max(
            words, key=Counter(max(words, key=lambda each: words[each][word]) for word in line.split()).__getitem__
        )

    rows = []
    for target in words:
        bleu, _, output = test(both, target)
        right = sum(language_of(line) == target for line in output) / len(output)
        rows.append([f"en→{target}", test(single(target), target)[0], bleu, f"{right:.1%}"])
    print_table(["", "its own model", "one model for both", "in the language asked for"], rows)


def back_translation():
    runs = {f"pairs-{steps}": ("--steps", steps) for steps in (800, 1600, 3000)}
    runs["back-translated"] = ("--steps", 3000, "--monolingual", part("de", 5000))
    rows = [[name, test(train(name, ["de"], *options, pairs=5000), "de")[0]] for name, options in runs.items()]
    print_table(["", "BLEU"], rows)


def distillation():
    shared = "--set", f"tokenizer.path={single('de')}"
    others = [
        train(f"en-de-{seed}", ["de"], *shaped(*TEACHER_SHAPE), "--epochs", 5, *shared, "--seed", seed)
        for seed in (2, 3)
    ]
    teachers = [single("de"), *others]
    models, taught = {"teacher": teachers}, [word for run in teachers for word in ("--teacher", run)]
    for size, vocabulary in (("chosen", ()), ("4000", ("--set", "tokenizer.vocab_size=4000"))):
        for name, teaching in ((f"student-{size}", taught), (f"untaught-{size}", ())):
            models[name] = train(name, ["de"], *shaped(*STUDENT_SHAPE), *vocabulary, *teaching, "--steps", 3000)
    print_table(["", "BLEU", "decoding"], [[name, *test(model, "de")[:2]] for name, model in models.items()])


def student():
    taught = "--teacher", T5, "--source", part("en"), "--target-lang", "de"
    measure(*MT, "train", *taught, "--time", "30m", "--threads", 1, "--out", WORK / "student")
    models = {"teacher": T5, "student": WORK / "student"}
    rows = [[name, beam, *test(model, "de", beam=beam)[:2]] for beam in (1, 5) for name, model in models.items()]
    print_table(["", "beam", "BLEU", "decoding"], rows)


if __name__ == "__main__":
    methods = fine_tuning, published, languages, back_translation, distillation, student
    {method.__name__.replace("_", "-"): method for method in methods}[sys.argv[3]]()
