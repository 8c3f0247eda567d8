"""What makes encoders quicker on a CPU must not change what they compute."""

import pytest
import torch
import transformers
from torch.nn import functional

from newsalpha.models.networks.dropout import Dropout, QuickAttentionDropout
from newsalpha.models.pytorch.encoders import only_first_token_at_the_end

SMALL = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "num_labels": 3}
IS_TOKEN = torch.arange(12) < torch.tensor([[12], [7], [3]])
MASKS = {
    "none": None,
    "true or false": IS_TOKEN[:, None, None],
    "added": torch.where(IS_TOKEN, 0, torch.finfo().min)[:, None, None],
    "shared by the texts": torch.ones(12, 12).tril().bool(),
}


@pytest.mark.parametrize("mask", MASKS.values(), ids=list(MASKS))
def test_attention_is_torchs_with_some_weights_dropped(mask):
    torch.manual_seed(0)
    query, key = (torch.randn(3, 2, 12, 12, requires_grad=True) for _ in range(2))
    value = torch.eye(12).expand(3, 2, 12, 12)  # so that the output is the weights
    with QuickAttentionDropout():
        ours = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask, dropout_p=0.25)
    weights = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask)
    expected = weights * (ours != 0) / 0.75
    torch.testing.assert_close(ours, expected)
    assert (ours[weights > 0] == 0).float().mean() == pytest.approx(0.25, abs=0.06)
    direction = torch.randn(ours.shape)
    gradients = [torch.autograd.grad(output, (query, key), direction) for output in (ours, expected)]
    torch.testing.assert_close(*gradients)


def test_a_token_that_may_see_none_leaves_attention_finite():
    rows = torch.randn(1, 1, 4, 8)
    with torch.autocast("cpu", torch.bfloat16), QuickAttentionDropout():
        output = functional.scaled_dot_product_attention(rows, rows, rows, torch.zeros(4, 4, dtype=torch.bool), 0.1)
    assert output.isfinite().all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_draws_depend_neither_on_their_neighbours_nor_on_the_last_call(dtype):
    torch.manual_seed(1)
    first, second = ((Dropout(0.1)(torch.ones(1 << 20, dtype=dtype)) == 0).float() for _ in range(2))
    others = [second, *(first.roll(lag) for lag in (1, 2, 3, 16, 384, 512, 1 << 16))]
    assert first.mean() == pytest.approx(0.1, abs=0.001)
    assert torch.corrcoef(torch.stack([first, *others]))[0, 1:].abs().max() < 0.004  # four standard errors


@pytest.mark.parametrize("kind", ["bert", "distilbert", "electra", "roberta", "xlm-roberta", "albert"])
def test_finishing_only_the_first_token_changes_no_logit(kind):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.3, **SMALL)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    inputs = {"input_ids": torch.randint(3, 50, (3, 12)), "attention_mask": IS_TOKEN.long()}
    with only_first_token_at_the_end(model):
        logits = model(**inputs).logits
        finished = model.base_model(**inputs).last_hidden_state.shape[1]
    torch.testing.assert_close(logits, model(**inputs).logits)
    assert finished == (12 if kind == "albert" else 1)
    assert model.base_model(**inputs).last_hidden_state.shape[1] == 12
