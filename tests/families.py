"""A small random model of each published family, with its real tokenizer class, as transformers saves them."""

import json
from pathlib import Path

import pytest
import sentencepiece
import torch
import transformers
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from tests.toys import toy_lines

# Each family's own codes for English and German, or None where a prefix in the text says it.
CODES = {
    "t5": None,
    "madlad": None,
    "nllb": ("eng_Latn", "deu_Latn"),
    "m2m100": ("en", "de"),
    "mbart50": ("en_XX", "de_DE"),
    "mbart25": ("en_XX", "de_DE"),
}
PREFIXES = {"t5": "translate English to German: ", "madlad": "<2de> "}
_LAYERS = {
    f"{stack}_{key}": value
    for stack in ("encoder", "decoder")
    for key, value in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 48))
}


def _sentencepiece(path, **options):
    lines = [
        *toy_lines("valid.en"),
        *toy_lines("valid.de"),
        "0 1 2 3 4 5 6 7 8 9",
        "translate English to German: French",
    ]
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=file,
            vocab_size=200,
            hard_vocab_limit=False,
            character_coverage=1,
            minloglevel=2,
            **options,
        )
    model = sentencepiece.SentencePieceProcessor(str(path))
    return model.id_to_piece(list(range(len(model))))


def _t5(folder, is_madlad):
    ids = (
        {"unk_id": 0, "bos_id": -1, "pad_id": 1, "eos_id": 2}
        if is_madlad
        else {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    )
    tags = ["<2de>", "<2en>", "<2es>", "<2zh_Hant>", "<2translate>"] if is_madlad else []
    _sentencepiece(folder / "spiece.model", user_defined_symbols=tags, **ids)
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0 if is_madlad else 100)
    own = {"task_specific_params": {f"translation_en_to_{code}": {} for code in ("de", "fr")}}
    if is_madlad:
        own = {"tie_word_embeddings": False, "feed_forward_proj": "gated-gelu"}
    config = transformers.T5Config(
        vocab_size=len(tokenizer) + 5, d_model=32, d_kv=16, d_ff=48, num_layers=2, num_heads=2,
        decoder_start_token_id=0, pad_token_id=ids["pad_id"], eos_token_id=ids["eos_id"], **own,
    )  # fmt: skip
    network = transformers.T5ForConditionalGeneration(config)
    if is_madlad:
        network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.lm_head.weight) / 4)
    return tokenizer, network


def _fairseq(folder, family):
    pieces = _sentencepiece(folder / "sentencepiece.bpe.model", model_type="unigram" if "mbart" in family else "bpe")
    if family == "m2m100":
        table = {piece: index for index, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *pieces[3:]])}
        (folder / "vocab.json").write_text(json.dumps(table))
        tokenizer = transformers.M2M100Tokenizer(str(folder / "vocab.json"), str(folder / "sentencepiece.bpe.model"))
        size = len(table) + 100 + 8
    else:
        name = {"nllb": "NllbTokenizer", "mbart50": "MBart50Tokenizer", "mbart25": "MBartTokenizer"}[family]
        tokenizer = getattr(transformers, name).from_pretrained(folder)
        if family == "nllb":
            tokenizer.add_special_tokens({"extra_special_tokens": FAIRSEQ_LANGUAGE_CODES})
        size = len(tokenizer) + 2 * (family == "nllb")
    kind = "MBart" if "mbart" in family else "M2M100"
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=size, d_model=32, scale_embedding=True, max_position_embeddings=200, decoder_start_token_id=2,
        normalize_before=True, **_LAYERS,
    )  # fmt: skip
    return tokenizer, getattr(transformers, f"{kind}ForConditionalGeneration")(config)


def build(folder, family):
    torch.manual_seed(0)
    tokenizer, network = _t5(folder, family == "madlad") if family in PREFIXES else _fairseq(folder, family)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if weight.ndim == 2 and (".layers." in name or ".block." in name):  # or it only repeats its last token
                weight.normal_(std=0.3 if ".layers." in name or name.endswith("q.weight") else 0.6)
    tokenizer.save_pretrained(folder)
    network.save_pretrained(folder)
    return folder


def t5_small():
    """The real one's folder. It is downloaded if it can be."""
    import huggingface_hub

    from mt.errors import UserError
    from mt.published.hub import download

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        try:
            return Path(download("google-t5/t5-small"))
        except UserError:
            pytest.skip("google-t5/t5-small cannot be downloaded")


def generated(folder, family, texts, most, banned=(), codes=None):
    """What transformers' greedy search writes for each, as ids and as text, by the family's model card."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network, start = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval(), {}
    if codes := codes or CODES[family]:
        tokenizer.src_lang = codes[0]
        tag = tokenizer.convert_tokens_to_ids(f"__{codes[1]}__" if family == "m2m100" else codes[1])
        start = (
            {"decoder_start_token_id": tag} if family == "mbart25" else {"decoder_input_ids": torch.tensor([[2, tag]])}
        )
    for text in texts:
        batch = tokenizer([PREFIXES.get(family, "") + text], return_tensors="pt")
        (output,) = network.generate(
            **batch, **start, num_beams=1, min_new_tokens=1, max_new_tokens=most, suppress_tokens=list(banned) or None,
            forced_eos_token_id=None,
        )  # fmt: skip
        written = output[2 if "decoder_input_ids" in start else 1 :].tolist()
        ids = [index for index in written if index != tokenizer.eos_token_id]
        yield ids, tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
