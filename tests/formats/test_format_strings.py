"""gettext's format flags. The oracles are msgfmt, and Python's own formatting."""

import random
import shutil
import subprocess

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.formats.format_strings import syntax_by_flags
from mt.markup.placeholders import keeps_its_order
from mt.markup.protection import protect
from mt.markup.segments import PLAIN, Segment
from tests.toys import INPUTS, script_every_model, untrained_folder, write

# For each flag of gettext 0.26: directives that may stand together in one string.
DIRECTIVES = {
    "c": ["%s", "%-5.2f", "%0*lx", "% d", "%<PRIu64>", "%.*s", "%zu"],
    "objc": ["%2$@", "%1$lld"],
    "c++": ["{}", "{:>8.2f}", "{:{}}"],
    "python": ["%(name)s", "%(a (b))5.1f"],
    "python-brace": ["{name}", "{user.age:>3}", "{rows[0]}"],
    "java": ["{0}", "{1,number,#.##}", "{2,date,short}"],
    "java-printf": ["%,d", "%(.2f", "%tY", "%<tm", "%S"],
    "csharp": ["{0}", "{1,-8:N2}"],
    "javascript": ["%s", "%j", "%5d"],
    "scheme": ["~a", "~5,'0d", "~s"],
    "lisp": ["~A", "~:D", "~:P", "~10,2F"],
    "elisp": ["%S", "%-4d"],
    "librep": ["%S", "%d"],
    "rust": ["{name}", "{0:>5}"],
    "go": ["%[2]v", "%[1]q", "%6.2[3]f"],
    "ruby": ["%<name>s", "%{count}", "%-8<price>.2f"],
    "sh": ["$file", "${count}"],
    "sh-printf": ["%s", "%5d"],
    "awk": ["%c", "%5.1f"],
    "lua": ["%q", "%5d"],
    "object-pascal": ["%0:s", "%1:-8.2f"],
    "modula2": ["%s", "%5u"],
    "d": ["%s", "%,3d", "%(%s, %)"],
    "ocaml": ["%S", "%Ld", "%nd", "%B"],
    "smalltalk": ["%1", "%2"],
    "qt": ["%1", "%L2", "%13"],
    "qt-plural": ["%n"],
    "kde": ["%1", "%2"],
    "kde-kuit": ["%1", "%2"],
    "boost": ["%1%", "%|2$+5|", "%3$s"],
    "tcl": ["%2$s", "%1$ld"],
    "perl": ["%vd", "%s", "%-*d"],
    "perl-brace": ["{name}", "{count}"],
    "php": ["%1$'*10s", "%2$05.1f"],
    "gcc-internal": ["%qs", "%<-Wall%>", "%q+D", "%wd", "%<%s%>"],
    "gfc-internal": ["%s", "%L", "%ld"],
    "ycp": ["%1", "%2"],
}
PROSE = ["l'eau", "50 %", "%5", "%d", "%n", "%%", "{x}", "{", "}", "''", "~", "5 $", "$US", "<", "et", " ", " "]


def source_of(flag):
    return "The dog sees " + " and ".join(DIRECTIVES[flag]) + " now."


def assert_msgfmt_accepts(path):
    if not shutil.which("msgfmt"):
        pytest.skip("GNU msgfmt is not installed")
    done = subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", path.with_suffix(".mo"), path], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def catalogue(path, entries):
    file = polib.POFile()
    file.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    for number, (flag, source, target) in enumerate(entries):
        file.append(polib.POEntry(msgctxt=str(number), msgid=source, msgstr=target, flags=[f"{flag}-format"]))
    file.save(str(path))
    return path


@pytest.mark.parametrize("flag", DIRECTIVES)
def test_each_directive_is_one_code(flag):
    syntax = syntax_by_flags([f"{flag}-format"], source := source_of(flag))
    segment = syntax.parse(source)
    assert [code.text for code in segment.codes] == DIRECTIVES[flag] and syntax.render(segment) == source


def test_msgfmt_accepts_any_prose_between_the_directives(tmp_path):
    chance, entries = random.Random(0), []
    for flag in [*DIRECTIVES] * 20:
        syntax = syntax_by_flags([f"{flag}-format"], source := source_of(flag))
        prose = ("".join(chance.choices(PROSE, k=4)).join("  ") for _ in range(99))
        parts = (next(prose) if isinstance(part, str) else part for part in syntax.parse(source).parts())
        entries.append((flag, source, syntax.render(Segment.join(parts))))
    assert_msgfmt_accepts(catalogue(tmp_path / "fr.po", entries))


@given(st.lists(st.sampled_from(["%", "{", "}", "'", "s", "0"]), max_size=8).map(" ".join))
def test_python_prints_the_text_as_it_was_translated(text):
    def translated(flag, source):
        syntax = syntax_by_flags([flag], source)
        return syntax.render(Segment.join([text, syntax.parse(source), text]))

    assert translated("python-format", "%(a)s") % {"a": "A"} == f"{text}A{text}"
    assert translated("python-brace-format", "{a}").format(a="A") == f"{text}A{text}"


@pytest.mark.parametrize(
    ("flags", "source", "text"),
    [
        ("c-format", "100%% of %s", "100% of _"),
        ("possible-c-format", "Write %%%% for %%", "Write _ for %"),
        ("java-format", "It''s '{'{0}'}'", "It's ___"),
        ("java-format", "{0,choice,0#no files|1<{0} files}", "_no files__ files_"),
        ("csharp-format", "{{{0}}}", "{_}"),
        ("lisp-format", "~~/~A~%", "~/__"),
        ("qt-format qt-plural-format", "%n of %1, 5%", "_ of _, 5%"),
        ("no-c-format python-brace-format", "50% of {a}", "50% of _"),
    ],
)
def test_escapes_are_text_and_come_back_as_they_were(flags, source, text):
    syntax = syntax_by_flags(flags.split(), source)
    assert syntax.parse(source).masked(lambda _: "_") == text and syntax.render(syntax.parse(source)) == source


@pytest.mark.parametrize(("flag", "written"), [("c-format", "50 %%"), ("qt-format", "50 %"), ("no-c-format", "50 %")])
def test_a_percent_sign_is_doubled_only_where_the_flag_says_so(flag, written):
    for text in ("50 %", "50 %%"):
        assert syntax_by_flags([flag], "Half of %1d").render(Segment(text)) == written


@pytest.mark.parametrize(("flag", "source"), [("c-format", "100%"), ("java-format", "{n, plural, other {#}}")])
def test_a_flag_that_does_not_fit_its_source_is_passed_over(flag, source):
    assert syntax_by_flags([flag], source) is PLAIN


@pytest.mark.parametrize(
    ("flag", "source", "ordered"),
    [
        ("lisp", "In ~A, ~D", True),
        ("boost", "In %|5| or %|s|", True),
        ("java-printf", "In %,d or %<s", True),
        ("boost", "In %1% or %2%", False),
        ("go", "In %[2]v or %[1]q", False),
    ],
)
def test_directives_that_take_the_next_argument_keep_their_order(flag, source, ordered):
    codes = protect(syntax_by_flags([f"{flag}-format"], source).parse(source)).codes
    assert set(map(keeps_its_order, codes)) == {ordered}


def test_a_catalogue_with_every_flag_is_translated_into_french_that_msgfmt_accepts(mt, tmp_path, monkeypatch):
    engine = script_every_model(
        monkeypatch, lambda text: text.replace("The ", "L'ami à 50 % de l'").replace("sees", "voit")
    )
    given = polib.pofile(str(INPUTS / "outside/formats.pot"))
    entries = [(flag, source_of(flag), "") for flag in DIRECTIVES]
    entries += [(entry.flags[0].removesuffix("-format"), entry.msgid, "") for entry in given]
    model, out = untrained_folder(tmp_path / "model", "fr", longest_source=200), tmp_path / "fr.po"
    mt("translate", model, "-i", catalogue(tmp_path / "all.pot", entries), "-o", out)
    for entry in polib.pofile(str(out)):
        assert (
            entry.msgstr.startswith("L''ami" if "java-format" in entry.flags else "L'ami") or "The" not in entry.msgid
        )
    assert not any(sign in text for texts in engine.searches for text in texts for sign in "%{~$")
    assert_msgfmt_accepts(out)


def test_a_memorys_translation_is_escaped_once(mt, tmp_path):
    rows = [
        ("java", "The dog of {0}", "L'ami de {0}", "L''ami de {0}"),
        ("java", "The cat of {0}", "L''amie de {0}", "L''amie de {0}"),
        ("c", "Half of %s", "Les 50 % de %s", "Les 50 %% de %s"),
        ("c", "100%% of %s", "100 %% de %s", "100 %% de %s"),
    ]
    memory = write(tmp_path / "memory.tsv", "en\tfr", *(f"{source}\t{target}" for _, source, target, _ in rows))
    template = catalogue(tmp_path / "a.pot", [(flag, source, "") for flag, source, *_ in rows])
    mt(
        "translate",
        untrained_folder(tmp_path / "model", "fr"),
        "-i",
        template,
        "-o",
        tmp_path / "fr.po",
        "--memory",
        memory,
    )
    assert [entry.msgstr for entry in polib.pofile(str(tmp_path / "fr.po"))] == [row[3] for row in rows]


@pytest.mark.parametrize("named", ["${app.name}", "{name}"])
def test_a_named_value_beside_an_argument_leaves_apostrophes_doubled(mt, tmp_path, monkeypatch, named):
    script_every_model(monkeypatch, lambda text: text.replace("The dog", "L'ami"))
    given, out = write(tmp_path / "a.properties", f"a=The dog of {{0}} in {named}"), tmp_path / "a_fr.properties"
    mt("translate", untrained_folder(tmp_path / "model", "fr"), "-i", given, "-o", out)
    assert out.read_text("utf-8") == f"a=L''ami of {{0}} in {named}\n"


@pytest.mark.parametrize(
    "line", ["#, no-wrap java-format", "#,java-format", "#,no-wrap,\tjava-format ,", "#= java-format"]
)
def test_flags_are_parted_by_commas_or_spaces(mt, untrained, tmp_path, line):
    path = write(tmp_path / "a.po", line, 'msgid "The dog {0}"', 'msgstr ""')
    out = mt("translate", untrained, "-i", path, "--memory", write(tmp_path / "m.tsv", "The dog {0}\tL'ami {0}")).out
    assert "msgstr \"L''ami {0}\"" in out and "fuzzy" in out


def test_gccs_apostrophe_is_text_but_a_memory_keeps_its_spelling():
    syntax = syntax_by_flags(["gcc-internal-format"], source := "Can%'t open %qs")
    assert syntax.parse(source).masked(lambda _: "_") == "Can't open _"
    assert syntax.literal().render(Segment("L%'ami d'un %qs")) == "L%'ami d'un %qs"


@pytest.mark.parametrize(
    ("source", "warns"), [("Can't see {0}", True), ("Can''t see '{'{0}", False), ("{0} can't", False)]
)
def test_an_apostrophe_that_hides_a_java_argument_is_warned_of(mt, untrained, tmp_path, source, warns):
    path = catalogue(tmp_path / "a.po", [("java", source, "")])
    memory = write(tmp_path / "m.tsv", f"{source}\tSieh {{0}}")
    assert ("hides the argument" in mt("translate", untrained, "-i", path, "--memory", memory).err) == warns
