out: tests/stored/format-1/run
preset: null
init: null
teacher: []
device: auto
threads: 1
data:
  train:
  - path: null
    source: data/valid.en
    target: data/valid.de
    source_lang: null
    target_lang: null
    source_column: null
    target_column: null
    encoding: null
    weight: 1.0
    synthetic: false
  valid: []
  test: []
  monolingual: []
  source_lang: null
  target_lang: null
  source_column: null
  target_column: null
  encoding: utf-8
  root: null
  checksums: {}
  cache: null
  temperature: 2.0
  cleaning:
    empty: true
    duplicates: true
    copies: true
    script: true
    overlap: true
    max_characters: 1000
    max_ratio: 3.0
  normalization:
    nfc: false
    characters: {}
tokenizer:
  path: null
  type: bpe
  vocab_size: 500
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
training:
  time: null
  steps: 500
  epochs: null
  seed: 1
  precision: fp32
  batch_tokens: 448
  micro_batch_tokens: 85300
  optimizer: muon
  muon_rate: 0.048083
  adam_rate: 0.028284
  weight_decay: 0.056
  warmup: 12
  schedule: linear
  clip_norm: 1.0
  label_smoothing: 0.1
  dropout: 0.0
  word_dropout: 0.0
  sampled_softmax: false
  counted_embeddings: true
  averaging: 0.05
  markup: 0.06
  validate_every: 1000
  metric: chrf
  patience: 10
  save_every: 5000
  save_interval: 300.0
  tensorboard: false
decoding:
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
