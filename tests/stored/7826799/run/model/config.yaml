format: 1
engine: torch
directions:
- - en
  - de
length_ratio: 1.072
longest_source: 60
reads_terms: true
reads_matches: false
keeps_names: false
keeps_first_words: false
keeps_first_capital: true
model:
  encoder_layers: 1
  decoder_layers: 1
  width: 16
  heads: 2
  feed_forward: 32
  norm: pre
  activation: swiglu
  rotary: true
  bias: false
  tied_embeddings: true
  max_length: 256
normalization:
  nfc: false
  characters: {}
decoding:
  source_lang: null
  beam: 5
  length_penalty: 1.0
  n_best: 1
  sample: false
  temperature: 1.0
  top_k: null
  top_p: 1.0
  seed: 1
  mbr: false
  split_sentences: true
  inflect_terms: false
  protect: []
  keep: []
  batch_tokens: 12000
evaluation:
  tokenize: null
  metrics:
  - bleu
  - chrf
  resamples: 1000
  significance: 0.05
  min_bleu: null
  min_chrf: null
