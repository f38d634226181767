# Multi30k (Elliott, Frank, Sima'an and Specia, 2016), with a recipe for an hour on two CPU cores with bf16 instructions.
# The files are downloaded once. With a local copy, add: --set data.root=FOLDER
data:
  root: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw
  train: {source: train.en.gz, target: train.de.gz}
  valid: {source: val.en.gz, target: val.de.gz}
  test: {source: test_2016_flickr.en.gz, target: test_2016_flickr.de.gz}
  checksums:
    train.en.gz: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
    train.de.gz: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
    val.en.gz: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
    val.de.gz: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
    test_2016_flickr.en.gz: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
    test_2016_flickr.de.gz: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
tokenizer:
  vocab_size: 8000
model: {encoder_layers: 4, decoder_layers: 2, width: 192, heads: 4, feed_forward: 384}
training:
  time: 1h
  batch_tokens: 4096
  dropout: 0.3
  word_dropout: 0.1
  weight_decay: 0.15
  phrases: 0  # the dropout is tuned without them
  markup: 0  # captions have no tags
  terms: 0  # and no glossary
  validate_every: 1000
decoding:
  length_penalty: 2
