import copy

import pytest
import torch

from mt.config.sections import TrainingConfig
from mt.devices.distributed import Processes
from mt.devices.lanes import Lanes
from mt.training.optimizer import Optimizer, in_flat_order, orthogonalise
from tests.toys import random_model


@pytest.mark.parametrize("size", [(16, 48), (48, 16)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values(size):
    matrices = (
        torch.randn(3, *size, generator=torch.Generator().manual_seed(0)) * torch.tensor([1e-4, 1, 100])[:, None, None]
    )
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    in_their_basis = left.mT @ orthogonalise(matrices) @ right.mT
    values = in_their_basis.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(in_their_basis, values.diag_embed(), atol=1e-3, rtol=0)
    assert values.min() > 0.5 and values.max() < 1.5
    assert not orthogonalise(torch.zeros(1, *size)).any()


@pytest.mark.parametrize("kind", ["adam", "muon"])
@pytest.mark.parametrize("lanes", [1, 7])
@pytest.mark.parametrize("feed_forward", [24, 21], ids=["in blocks", "rows that no block divides"])
def test_flat_optimizer_equals_one_that_takes_each_parameter_alone(kind, lanes, feed_forward):
    model = random_model(bias=True, feed_forward=feed_forward)
    twin, config = (
        copy.deepcopy(model),
        TrainingConfig(optimizer=kind, adam_rate=0.01, muon_rate=0.02, weight_decay=0.1),
    )
    optimizer = Optimizer(model, config, Processes(), Lanes(lanes))
    momenta = {each: torch.zeros_like(each) for each in twin.parameters() if each.ndim == 2 and kind == "muon"}
    groups = [
        {"params": [each], "weight_decay": 0.1 * (each.ndim > 1)} for each in twin.parameters() if each not in momenta
    ]
    adam = torch.optim.AdamW(groups, lr=0.005, betas=(0.9, 0.98), eps=1e-9)
    for update in range(1, 5):
        for each in twin.parameters():
            each.grad = torch.randn_like(each)
        optimizer.step(torch.cat([each.grad.flatten() for each in in_flat_order(twin)]), update, torch.tensor(0.5))
        adam.step()
        for matrix, momentum in momenta.items():
            momentum.mul_(0.95).add_(matrix.grad)
            blocks = (matrix.grad + 0.95 * momentum).split(21 if len(matrix) == 21 else 8)
            direction = torch.cat([orthogonalise(each[None])[0] * max(1, len(each) / 16) ** 0.5 for each in blocks])
            matrix.data -= 0.01 * (direction + 0.1 * matrix.data)
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("lanes", [1, 7])
def test_each_embedding_has_its_own_step_size_and_keeps_its_length(tied, lanes):
    model, twin = (random_model(tied_embeddings=tied) for _ in range(2))
    optimizer, without = (
        Optimizer(each, TrainingConfig(embedding_rate=rate), Processes(), Lanes(lanes))
        for each, rate in ((model, 0.04), (twin, 0))
    )
    first = model.embeddings.detach().flatten(0, 1).clone()
    rows, sums = list(first), [0] * len(first)
    for update in range(1, 5):
        for each in twin.parameters():
            each.grad = torch.randn_like(each)
        twin.embeddings.grad[:, 0] = 0  # a piece that never occurs
        gradient = torch.cat([each.grad.flatten() for each in in_flat_order(twin)])
        for each in (optimizer, without):
            each.step(gradient.clone(), update, torch.tensor(0.5))
        for row, own in enumerate(twin.embeddings.grad.flatten(0, 1)):
            if own.any():
                sums[row] = 0.999 * sums[row] + own.square().mean()
                moved = rows[row] - 0.02 * own / sums[row].sqrt()
                rows[row] = moved / moved.norm() * first[row].norm()
    expected = twin.state_dict() | {"embeddings": torch.stack(rows).view_as(model.embeddings)}
    torch.testing.assert_close(model.state_dict(), expected)
