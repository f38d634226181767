"""Write the synthetic corpus in data/ from a small model-written grammar: python scripts/make_toy_corpus.py

German needs case, gender and number agreement, verb-second order and verb-final clauses. Chinese needs
measure words, and puts time and place before the verb.
"""

import random
from pathlib import Path
from typing import NamedTuple

SIZES = {"test": 200, "valid": 100, "train": 2500}

# English singular and plural; German gender, singular and plural; Chinese measure word and noun.
AGENTS = [
    ("dog", "dogs", "m", "Hund", "Hunde", "隻", "狗"),
    ("cat", "cats", "f", "Katze", "Katzen", "隻", "貓"),
    ("horse", "horses", "n", "Pferd", "Pferde", "匹", "馬"),
    ("bird", "birds", "m", "Vogel", "Vögel", "隻", "鳥"),
    ("child", "children", "n", "Kind", "Kinder", "個", "孩子"),
    ("woman", "women", "f", "Frau", "Frauen", "位", "女士"),
    ("teacher", "teachers", "m", "Lehrer", "Lehrer", "位", "老師"),
    ("doctor", "doctors", "f", "Ärztin", "Ärztinnen", "位", "醫生"),
]
THINGS = [
    ("book", "books", "n", "Buch", "Bücher", "本", "書"),
    ("table", "tables", "m", "Tisch", "Tische", "張", "桌子"),
    ("flower", "flowers", "f", "Blume", "Blumen", "朵", "花"),
    ("car", "cars", "n", "Auto", "Autos", "輛", "車"),
    ("ball", "balls", "m", "Ball", "Bälle", "顆", "球"),
    ("bag", "bags", "f", "Tasche", "Taschen", "個", "袋子"),
    ("letter", "letters", "m", "Brief", "Briefe", "封", "信"),
]
QUALITIES = [("small", "klein", "小"), ("big", "groß", "大"), ("beautiful", "schön", "漂亮的")]
COLOURS = [("red", "rot", "紅色的"), ("white", "weiß", "白色的"), ("green", "grün", "綠色的")]
# English singular and plural; German singular, plural and separable prefix; Chinese.
VERBS = [
    ("sees", "see", "sieht", "sehen", "", "看見"),
    ("finds", "find", "findet", "finden", "", "找到"),
    ("paints", "paint", "malt", "malen", "", "畫"),
    ("buys", "buy", "kauft", "kaufen", "", "買"),
    ("looks for", "look for", "sucht", "suchen", "", "尋找"),
    ("looks at", "look at", "schaut", "schauen", "an", "看著"),
    ("picks up", "pick up", "hebt", "heben", "auf", "拿起"),
]
PLACES = [
    ("in the garden", "im Garten", "在花園裡"),
    ("in the park", "im Park", "在公園裡"),
    ("at the station", "am Bahnhof", "在車站"),
    ("on the street", "auf der Straße", "在街上"),
    ("at school", "in der Schule", "在學校"),
]
TIMES = [("today", "heute", "今天"), ("in the evening", "am Abend", "晚上"), ("on Monday", "am Montag", "星期一")]
NUMBERS = [("two", "zwei", "兩"), ("three", "drei", "三"), ("five", "fünf", "五")]
NOTHING = ("", "", "")


class Phrase(NamedTuple):
    en: str
    de: str
    zh: str
    plural: bool = False


def words(*parts):
    return " ".join(filter(None, parts))


def maybe(chance, options, share):
    return chance.choice(options) if chance.random() < share else NOTHING


def noun_phrase(chance, nouns, adjectives, accusative):
    one, many, gender, de_one, de_many, measure, zh = chance.choice(nouns)
    adjective = maybe(chance, adjectives, 0.4)
    kind = chance.choice(["definite", "indefinite", "counted"])
    if kind == "counted":
        en, de, zh_number = chance.choice(NUMBERS)
        inflected = adjective[1] and adjective[1] + "e"
        return Phrase(
            words(en, adjective[0], many), words(de, inflected, de_many), zh_number + measure + adjective[2] + zh, True
        )
    if gender == "m" and accusative:
        article, ending = ("den" if kind == "definite" else "einen"), "en"
    elif kind == "definite":
        article, ending = {"m": "der", "f": "die", "n": "das"}[gender], "e"
    else:
        article, ending = {"m": ("ein", "er"), "f": ("eine", "e"), "n": ("ein", "es")}[gender]
    en, zh_article = ("the", "那") if kind == "definite" else ("a", "一")
    de = words(article, adjective[1] and adjective[1] + ending, de_one)
    return Phrase(words(en, adjective[0], one), de, zh_article + measure + adjective[2] + zh)


def sentence(chance):
    subject = noun_phrase(chance, AGENTS, QUALITIES, accusative=False)
    nouns, adjectives = (THINGS, QUALITIES + COLOURS) if chance.random() < 0.7 else (AGENTS, QUALITIES)
    thing = noun_phrase(chance, nouns, adjectives, accusative=True)
    verb, place, time = chance.choice(VERBS), maybe(chance, PLACES, 0.45), maybe(chance, TIMES, 0.35)
    en_verb, de_verb, prefix = verb[subject.plural], verb[2 + subject.plural], verb[4]
    en = words(subject.en, en_verb, thing.en, place[0], time[0])
    middle = words(time[1], place[1], thing.de)
    zh = subject.zh + time[2] + place[2] + verb[5] + thing.zh
    form = chance.random()
    if form < 0.2:
        question = words("do" if subject.plural else "does", subject.en, verb[1], thing.en, place[0], time[0])
        texts = question + "?", words(de_verb, subject.de, middle, prefix) + "?", zh + "嗎？"
    elif form < 0.35:
        texts = f"I know that {en}.", f"ich weiß, dass {words(subject.de, middle, prefix + de_verb)}.", f"我知道{zh}。"
    elif time[0] and form < 0.65:
        texts = (
            words(time[0] + ",", subject.en, en_verb, thing.en, place[0]) + ".",
            words(time[1], de_verb, subject.de, place[1], thing.de, prefix) + ".",
            f"{time[2]}，{subject.zh}{place[2]}{verb[5]}{thing.zh}。",
        )
    else:
        texts = en + ".", words(subject.de, de_verb, middle, prefix) + ".", zh + "。"
    return tuple(text[0].upper() + text[1:] for text in texts)


def corpus():
    """The lines of each file. No sentence occurs twice, so the test sentences are unseen in training."""
    chance, distinct = random.Random(1), {}
    while len(distinct) < sum(SIZES.values()):
        triple = sentence(chance)
        distinct.setdefault(triple[0], triple)
    triples, files = list(distinct.values()), {}
    for split, size in SIZES.items():
        taken, triples = triples[:size], triples[size:]
        for language, lines in zip(("en", "de", "zh-TW"), zip(*taken, strict=True), strict=True):
            files[f"{split}.{language}"] = "".join(line + "\n" for line in lines)
    return files


if __name__ == "__main__":
    for name, text in corpus().items():
        (Path(__file__).parent.parent / "data" / name).write_bytes(text.encode())
