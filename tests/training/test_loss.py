import numpy as np
import pytest
import torch
import torch.nn.functional as F

from mt.model.fast_paths import SIZE_STEP
from mt.training.loss import PieceSampler, output_loss


def inputs(tokens, vocabulary):
    torch.manual_seed(0)
    tensors = [
        (0.5 * torch.randn(size, dtype=torch.float64)).requires_grad_()
        for size in ((tokens, 8), (vocabulary, 8), (vocabulary,))
    ]
    return tensors, torch.randint(min(vocabulary, 40), (tokens,))


@pytest.mark.parametrize(("tokens", "vocabulary", "smoothing"), [(7, 11, 0.0), (7, 11, 0.1), (300, 5000, 0.2)])
def test_fused_loss_matches_torch_cross_entropy(tokens, vocabulary, smoothing):
    tensors, labels = inputs(tokens, vocabulary)
    plain = F.cross_entropy(F.linear(*tensors), labels, reduction="sum", label_smoothing=smoothing)
    losses = output_loss(*tensors, labels, smoothing), plain
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss / 3, tensors) for loss in losses))


@pytest.mark.parametrize("tokens", [100, 128, 250])
def test_filler_rows_count_for_nothing(tokens):
    (hidden, *output), labels = inputs(320, 5000)
    losses = [output_loss(rows, *output, labels[:tokens], 0.1) for rows in (hidden, hidden[:tokens])]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, (hidden, *output)) for loss in losses))


def test_a_weighted_piece_counts_as_that_many_copies():
    (hidden, table, bias), labels = inputs(9, 5)
    copies, labels = torch.tensor([0, 1, 3, 3, 3, 4, 4]), labels % 2
    plain = F.cross_entropy(F.linear(hidden, table[copies], bias[copies]), labels, reduction="sum", label_smoothing=0.1)
    losses = output_loss(hidden, table, bias, labels, 0.1, copies.bincount().double()), plain
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, (hidden, table, bias)) for loss in losses))


def test_a_sample_of_pieces_holds_the_targets_and_is_unbiased():
    random, masses = np.random.default_rng(0), np.linspace(1, 2, 1000)
    sampler, targets = PieceSampler(np.arange(1000) ** 2, 100), np.array([3, 3, 500])
    draws = [[each.numpy() for each in sampler.draw(targets, np.array([0, 1, 3]), random)] for _ in range(400)]
    assert all(weights[pieces.searchsorted(targets)].tolist() == [1, 1, 1] for pieces, weights in draws)
    assert {len(pieces) % SIZE_STEP for pieces, _ in draws} == {0}
    assert np.mean([masses[pieces] @ weights for pieces, weights in draws]) == pytest.approx(masses.sum(), rel=0.02)
    assert np.mean([np.count_nonzero(weights) for _, weights in draws]) == pytest.approx(103, abs=2)
    assert np.mean([0 in pieces for pieces, _ in draws]) == pytest.approx(0.5, abs=0.1)  # no target, but in a source


def test_half_precision_products_give_nearly_the_same_gradients():
    tensors, labels = inputs(50, 100)
    tensors = [tensor.detach().float().requires_grad_() for tensor in tensors]
    low = output_loss(*tensors, labels, 0.1, dtype=torch.bfloat16)
    gradients = (torch.autograd.grad(loss, tensors) for loss in (low, output_loss(*tensors, labels, 0.1)))
    torch.testing.assert_close(*gradients, atol=0.03, rtol=0.03)


def test_fp16_reports_a_large_loss_and_keeps_the_gradients_of_unlikely_pieces():
    """The label has a probability of e^-20, and the third piece one of e^-18. Both are zero in fp16."""
    hidden, table = torch.ones(1, 1), torch.tensor([[0.0], [-20.0], [-18.0]], requires_grad=True)
    bias, labels, scale = torch.zeros(3), torch.tensor([1]), torch.tensor(2.0**11)
    low = output_loss(hidden, table, bias, labels, 0.0, scale=scale, dtype=torch.float16)
    exact = F.cross_entropy(F.linear(hidden, table), labels)
    assert low.item() == pytest.approx(20)
    gradients = (torch.autograd.grad(loss * scale, table) for loss in (low, exact))
    torch.testing.assert_close(*gradients, atol=0, rtol=0.01)
