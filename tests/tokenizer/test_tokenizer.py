import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor

from mt.config.sections import TokenizerConfig
from mt.markup import marks
from mt.tokenizer.learning import train_tokenizer
from tests.toys import toy_lines, toy_tokenizer


@given(st.text(st.characters(codec="utf-8", exclude_characters=marks.OPENING) | st.sampled_from(" ▁aH狗，")))
@example("他說：「好，？²…」\u200c  two  spaces ▁literal ▁ <s> <synthetic>\ufffd")
def test_decoding_returns_what_was_encoded(text):
    assert toy_tokenizer().decode(toy_tokenizer().encode([text])[0]) == text


@given(
    st.lists(st.lists(st.sampled_from([" ", " ", "The", "dog", "s", "狗", "\t", "12", marks.ALONE[0]])).map("".join))
)
def test_encoding_word_by_word_equals_encoding_the_whole(texts):
    whole = SentencePieceProcessor(model_proto=toy_tokenizer().files["tokenizer.model"])
    assert toy_tokenizer().encode(texts) == [whole.encode(text) for text in texts]


@pytest.mark.parametrize("text", ["The {0}dog{1} sees a cat.", "{0}The dog{1} sees a cat."])
def test_a_pair_of_marks_leaves_the_words_tokens_as_they_are(text):
    tokenizer, pair = toy_tokenizer(), (marks.OPENING[0], marks.CLOSING[0])
    marked, plain = tokenizer.encode([text.format(*pair), text.format("", "")])
    assert [index for index in marked if tokenizer.pieces[index] not in pair] == plain
    assert tokenizer.decode(marked) == text.format(*pair)


@pytest.mark.parametrize("kind", ["bpe", "unigram", "char"])
def test_a_vocabulary_too_small_for_the_characters_is_lossless_and_repeatable(kind):
    texts = toy_lines("valid.zh-TW")
    first, second = (train_tokenizer(texts, TokenizerConfig(type=kind, vocab_size=400)) for _ in range(2))
    assert first.files == second.files and len(first) <= 400
    assert [first.decode(ids) for ids in first.encode(texts)] == texts
