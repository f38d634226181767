# WMT14 English to German, for comparison with the base Transformer of Vaswani et al. (2017): 27.3 BLEU on newstest2014.
# THIS HAS NOT BEEN RUN. docs/scaling.md says how to get the files and how to score like the paper.
# The paper's own recipe is: --preset classic
preset: base
data:
  root: wmt14
  train: {source: train.en, target: train.de}
  valid: {source: newstest2013.en, target: newstest2013.de}
  test: {source: newstest2014.en, target: newstest2014.de}
tokenizer:
  vocab_size: 37000
training:
  steps: 100000
  batch_tokens: 25000
  dropout: 0.1
decoding:
  beam: 4
