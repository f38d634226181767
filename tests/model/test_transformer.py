import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mt.config.presets import PRESETS
from mt.model.attention import attend
from mt.model.fast_paths import dropout
from mt.model.incremental import IncrementalDecoder
from mt.model.packing import Layout, Packed
from mt.model.positions import rotate, rotations, sinusoids
from tests.toys import CPU, random_model

SOURCES, TARGETS = [[3, 4, 5, 6, 2], [7, 2], [8, 9, 2]], [[1, 5, 6], [1, 7, 8, 9, 10, 11], [1]]
CLASSIC = {key: PRESETS["classic"]["model"][key] for key in ("norm", "activation", "rotary", "bias")}
VARIANTS = [{}, CLASSIC, {"activation": "gelu", "tied_embeddings": False}, {"activation": "swish", "norm": "post"}]


def hidden_states(model, sources, targets):
    return model(Packed.of(sources, CPU), Packed.of(targets, CPU)).split([len(target) for target in targets])


def copy_attention(ours, theirs):
    parts = ours.query, ours.key, ours.value
    theirs.in_proj_weight.data = torch.cat([part.weight for part in parts])
    theirs.in_proj_bias.data = torch.cat([part.bias for part in parts])
    theirs.out_proj.load_state_dict(ours.output.state_dict())


def test_classic_layers_equal_torch_transformer():
    model = random_model(**CLASSIC)
    oracle = nn.Transformer(16, 2, 2, 2, 24, dropout=0, batch_first=True)
    oracle.encoder.norm = oracle.decoder.norm = None
    for ours, theirs in zip(
        [*model.encoder, *model.decoder], [*oracle.encoder.layers, *oracle.decoder.layers], strict=True
    ):
        copy_attention(ours.self_attention, theirs.self_attn)
        theirs.linear1, theirs.linear2 = ours.feed_forward.inner, ours.feed_forward.output
        theirs.norm1, theirs.norm2 = ours.around_self.norm, ours.around_feed_forward.norm
        if hasattr(theirs, "multihead_attn"):
            copy_attention(ours.cross_attention, theirs.multihead_attn)
            theirs.norm2, theirs.norm3 = ours.around_cross.norm, ours.around_feed_forward.norm

    def embedded(ids):
        return (model.embeddings[0][ids] * 4 + sinusoids(len(ids), 16))[None]

    expected = [
        oracle(embedded(source), embedded(target), tgt_mask=oracle.generate_square_subsequent_mask(len(target)))[0]
        for source, target in zip(SOURCES, TARGETS, strict=True)
    ]
    actual = hidden_states(model, SOURCES, TARGETS)
    torch.testing.assert_close(list(actual), expected)
    direction = torch.randn(10, 16)
    gradients = [
        torch.autograd.grad((torch.cat(each) * direction).sum(), model.embeddings) for each in (actual, expected)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("choices", VARIANTS)
@torch.no_grad()
def test_cached_step_equals_full_pass(choices):
    model, targets = random_model(**choices), torch.tensor([[1, 5, 6, 7], [1, 8, 9, 3], [1, 4, 4, 4]])
    full = model.logits(torch.stack(hidden_states(model, SOURCES, targets.tolist()))).log_softmax(-1)
    state, rows = IncrementalDecoder(model, Packed.of(SOURCES, CPU), hypotheses=2, steps=4), [0, 1, 2]
    for position in range(4):
        torch.testing.assert_close(state.step(targets[rows, position]), full[rows, position])
        if position == 1:  # the second sentence leaves, and each other gets two hypotheses
            state.select(torch.tensor([[0, 0], [2, 2]]))
            rows = [0, 0, 2, 2]


@pytest.mark.parametrize("choices", VARIANTS)
def test_padding_changes_neither_values_nor_gradients(choices):
    model = random_model(**choices)
    together = torch.cat(hidden_states(model, SOURCES, TARGETS))
    alone = torch.cat(
        [hidden_states(model, [source], [target])[0] for source, target in zip(SOURCES, TARGETS, strict=True)]
    )
    torch.testing.assert_close(together, alone)
    gradients = [
        torch.autograd.grad(model.logits(each).sin().sum(), list(model.parameters())) for each in (together, alone)
    ]
    torch.testing.assert_close(*gradients, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("choices", VARIANTS)
def test_sizes_rounded_for_the_kernels_change_neither_values_nor_gradients(choices):
    model, ids, lengths = random_model(**choices), np.arange(3, 23), np.array([11, 2, 7])
    plain, rounded = Packed.pack(ids, lengths), Packed.pack(ids, lengths, 64, fast_rows=True)
    assert (rounded.ids.shape, rounded.grid.shape) == ((64,), (3, 16))
    results = [model(tokens, tokens)[:20] for tokens in (plain, rounded)]
    torch.testing.assert_close(*results)
    gradients = [torch.autograd.grad(model.logits(each).sin().sum(), list(model.parameters())) for each in results]
    torch.testing.assert_close(*gradients, atol=2e-4, rtol=1e-4)


def test_later_tokens_change_nothing():
    first, second = hidden_states(random_model(), [SOURCES[0]] * 2, [[1, 5, 6, 7], [1, 5, 9, 3]])
    torch.testing.assert_close(first[:2], second[:2])
    assert not torch.allclose(first[2], second[2])


def test_plain_attention_equals_the_fused_kernel():
    tensors = [torch.randn(3, 2, 5, 8, requires_grad=True) for _ in range(3)]
    mask = Layout(Packed.of(SOURCES, CPU), 2).padding_mask
    results = attend(*tensors, mask), F.scaled_dot_product_attention(*tensors, mask)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(result.sin().sum(), tensors) for result in results))


def test_sinusoids_follow_the_paper():
    table = sinusoids(50, 16)
    assert table[37, 3] == pytest.approx(math.sin(37 / 10000 ** (6 / 16)))
    assert table[37, 8 + 3] == pytest.approx(math.cos(37 / 10000 ** (6 / 16)))


def test_rotated_products_depend_only_on_distance():
    table, (query, key) = rotations(20, 8, 1), torch.randn(2, 1, 8)
    near, shifted, far = (
        float((rotate(query, table[[i]]) * rotate(key, table[[j]])).sum()) for i, j in ((3, 1), (12, 10), (12, 1))
    )
    assert near == pytest.approx(shifted, abs=1e-5)
    assert near != pytest.approx(far, abs=1e-3)


@pytest.mark.parametrize("tokens", [300, 8000], ids=["within the pool", "larger than the pool"])
def test_pooled_dropout_drops_the_right_fraction_and_keeps_the_mean(tokens):
    torch.manual_seed(0)
    first, second = (dropout(torch.ones(tokens, 300), 0.2) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.2, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.04, abs=0.01)
