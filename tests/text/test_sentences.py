from mt.text.sentences import split_sentences


def test_a_burmese_sentence_goes_on_after_its_comma_and_its_possessive():
    sentences = ["သူ၏ အိမ်၊ ကျောင်း ရှိသည်။", "ရေ သောက်သည်။"]
    assert split_sentences(" ".join(sentences), "my") == sentences
