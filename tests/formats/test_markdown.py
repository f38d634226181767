"""A site still builds after its pages are translated."""

import shutil

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config

from tests.toys import INPUTS, write

SITE = INPUTS / "project/mkdocs"


def anchor(name):
    return f'<a id="{name}" data-mt></a>'


def test_mkdocs_finds_every_heading_that_is_linked_also_after_a_correction(rot13, tmp_path):
    site = shutil.copytree(SITE, tmp_path / "site")
    links = "[a](index.md#guide) [b](index.md#cats-dogs) [c](index.md#cats-dogs_1) [d](index.md#cafe-run_it)"
    write(site / "docs/other.md", links)
    headings = "## Cats & dogs\n\nCats & dogs\n---\n\n### Café *`run_it`*"
    source = write(tmp_path / "index.md", (SITE / "docs/index.md").read_text(), headings)
    corrected = rot13(source).replace("Zber bcgvbaf", "By hand")
    rot13.out.write_text(corrected, "utf-8")
    (site / "docs/index.md").write_text(page := rot13(source), "utf-8")
    build(load_config(str(site / "mkdocs.yml"), strict=True))
    assert page.startswith("# Thvqr\n") and "By hand" in page and "kept in" not in rot13.err
    assert "::: json.JSONDecoder\n    :docstring:\n    :members: decode raw_decode\n" in page


def test_a_heading_keeps_the_ids_that_github_gives_it(rot13):
    rot13.check(
        "a.md",
        "# Title\n\n## A, b\n## A, b\n## Own {#own}\n## `x`\n",
        f"# «Title»\n\n{anchor('title')}\n\n## {anchor('a-b')}«A, b»\n## {anchor('a-b-1')}{anchor('a-b_1')}«A, b»\n"
        "## «Own» {#own}\n## `x`\n",
    )


def test_docusaurus_keeps_its_imports_and_has_its_labels_translated(rot13):
    marked = (SITE / "docusaurus.md").read_text()
    for phrase in ("Getting started", "First steps", "Good to know", "Save the file first"):
        marked = marked.replace(phrase, f"«{phrase}»")
    rot13.check("a.md", marked)


PAGES = {
    "containers.md": "::: tip «Read this»\n1. «a dog»\n   - «a cat»\n:::\n\n/// note | «A note»\n\n«a cow»\n\n///\n",
    "options.md": "::: a.b\n    options:\n      members: true\n\n      x: y\n\n:::{note}\n:class: tip\n«a dog»\n:::\n",
    "includes.md": '--8<-- "the file"\n\n{* the file *}\n\n(my-target)=\n«import the dog from here»\n',
    "module.md": "import {\n  A,\n} from 'a';\n\nexport const name = {\n  the: 'dog' };\n\n«a dog»\n",
    "front.md": "---\nlinkTitle: '«A dog»'\nslug: dog\nsidebar:\n  label: «A cat»\nsummary: >\n  «A cow»\n---\n",
    "indented.md": "  «a dog»  \n  «a cat»\n",
    "module.mdx": "export function A() {\n  const a = '}';\n\n  return <b>it's a dog</b>;\n}\n\n«a dog»\n",
    "tabs.mdx": '<Tabs>\n  <Tab value="a" label="«One»">\n    «a dog»\n\n    - «a cat»\n  </Tab>\n</Tabs>\n',
    "lines.mdx": '<Tabs>\n  <Tab value="a">«A dog»</Tab>\n  <Tab label="«Two»">«A cat»</Tab>\n</Tabs>\n',
    "properties.mdx": '<Card\n  title="«A dog»"\n  alt={the.dog}\n\n  on={() => a > b}\n  data={{ text: "x" }}\n/>\n',
    "inline.mdx": '«See» <Link to={a * b * c} title={name}>«the dog»</Link> «and» {props.the + " dog"} `{a <b>`.\n',
    "comments.mdx": '{/* a dog\n\na cat */}\n\n## «A cow» {/* #cow */}\n\n```jsx\n<A title="a dog" />\n```\n',
    "untranslated.mdx": '<div translate="no">\n\nred dog\n\n</div>\n\n«a cat»\n',
}


@pytest.mark.parametrize("name", PAGES)
def test_only_the_prose_of_a_page_is_translated(rot13, name):
    rot13.check(name, PAGES[name])


def test_a_translation_never_becomes_javascript(rot13, tmp_path):
    memory = write(tmp_path / "m.tsv", "en\tde", "the dog\texport des <chiens")
    assert rot13(write(tmp_path / "a.mdx", "the dog"), "--memory", memory) == "&#101;xport des &lt;chiens\n"
