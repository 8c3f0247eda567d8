"""Our networks beside the same ones in plain PyTorch, with the same starting weights."""

import copy
import time
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from newsalpha.models.base import FitData, Labelled
from newsalpha.models.corpus import Corpus
from newsalpha.models.networks.compiled import DeviceFeed, compiled
from newsalpha.models.networks.training import Objective, predict_scores, train_epoch
from newsalpha.models.pytorch.devices import choose_device, mixed_precision, repeatable
from tests.models.conftest import model_from


def linear_of(weight, bias):
    layer = nn.Linear(weight.shape[1], len(weight))
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def padded_rows(inputs):
    padded = np.zeros((len(inputs.offsets) - 1, inputs.length), np.int64)
    for row, (start, end) in enumerate(pairwise(inputs.offsets)):
        ids = inputs.ids[start:end][-inputs.length :]
        padded[row, inputs.length - len(ids) :] = ids
    return padded


def plain_dense(module, inputs):
    """Return the plain module, and a function from rows to the array that it takes."""
    plain = nn.Sequential(linear_of(module.weight.T, module.bias), module.head)
    return plain, lambda rows: inputs.matrix[rows].toarray()


def plain_embedded(module, inputs):
    first = linear_of(torch.cat(list(module.blocks)[::-1], dim=1), module.bias)
    plain = nn.Sequential(module.embedding, nn.Flatten(), module.dropout, first, module.head)
    return plain, padded_rows(inputs).__getitem__


class PlainConvolutions(nn.Module):
    def __init__(self, ours):
        super().__init__()
        self.ours = ours

    def forward(self, ids):
        ours = self.ours
        embedded = ours.embedding(ids).transpose(1, 2)
        pooled = []
        for layer, width in zip(ours.first, ours.widths, strict=True):
            convolved = layer(functional.pad(embedded, ((width - 1) // 2, width // 2)))
            pooled.append(functional.max_pool1d(convolved.relu(), width, ceil_mode=True))
        second = ours.second(torch.cat(pooled, dim=2)).relu()
        return ours.head(ours.dense(functional.max_pool1d(second, 5, ceil_mode=True).flatten(1)))


def plain_convolutional(module, inputs):
    return PlainConvolutions(module), padded_rows(inputs).__getitem__


class PlainBert(nn.Module):
    def __init__(self, classifier):
        super().__init__()
        self.classifier = classifier

    def forward(self, ids):
        return self.classifier(ids.clamp(min=0), attention_mask=(ids >= 0).long()).logits


def plain_bert(module, inputs):
    def padded_to_longest(rows):
        texts = [torch.tensor(inputs.ids[inputs.offsets[row] : inputs.offsets[row + 1]]) for row in rows]
        return nn.utils.rnn.pad_sequence(texts, batch_first=True, padding_value=-1).long().numpy()

    return PlainBert(module.classifier), padded_to_longest


TWINS = {"dnn": plain_dense, "nn": plain_embedded, "cnn": plain_convolutional, "bert": plain_bert}


def with_plain_dropout(module):
    for part in list(module.modules()):
        for name, layer in part.named_children():
            if isinstance(layer, nn.Dropout):
                setattr(part, name, nn.Dropout(layer.p))
    return module


def without_dropout(module):
    for layer in module.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0.0


class Pair:
    """One network before its training, from which ours and its plain twin both start."""

    def __init__(self, spec, texts):
        self.model = model_from(**spec)
        self.model.classes_ = np.arange(3)
        self.device = choose_device(self.model.device)
        self.codes = np.arange(len(texts)) % 3
        self.inputs = self.model._fit_inputs(FitData(Labelled(Corpus.of(texts), self.codes)))
        torch.manual_seed(0)
        self.start = self.model._module(is_new=True)
        self.twin = TWINS[spec["name"].partition("_")[0]]

    def batches(self, count):
        return np.split(np.arange(count * self.model.batch_size), count)

    @contextmanager
    def ours(self, module, **parameters):
        """Yield a function that trains the module on some batches, as `fit` does with these parameters."""
        model = copy.copy(self.model).set_params(class_weight=None, **parameters)
        with ExitStack() as stack:
            stack.enter_context(repeatable(self.device, seed=0))
            objective = Objective(module.to(self.device), model._in_bfloat16(self.device))
            optimizer = torch.optim.Adam(module.parameters(), model.learning_rate, fused=True)
            feed = model._feed(self.inputs, self.codes, self.device)
            if isinstance(feed, DeviceFeed):
                objective = stack.enter_context(compiled(objective))
            yield lambda batches: train_epoch(objective, optimizer, feed, batches)

    def plain(self, module, is_tuned=False):
        """Return functions that train the module's twin, and give its outputs. A tuned one has bfloat16 and fused Adam."""
        plain, array_of = self.twin(module, self.inputs)
        plain = with_plain_dropout(plain).to(self.device)
        optimizer = torch.optim.Adam(plain.parameters(), self.model.learning_rate, fused=is_tuned or None)

        def forward(rows):
            with mixed_precision(self.device, is_tuned):
                return plain(torch.from_numpy(array_of(rows)).to(self.device)).float()

        def train(batches):
            plain.train()
            for rows in batches:
                optimizer.zero_grad()
                loss = functional.cross_entropy(forward(rows), torch.from_numpy(self.codes[rows]).to(self.device))
                loss.backward()
                optimizer.step()
            return loss.item()  # which waits for a GPU

        def outputs(rows):
            plain.eval()
            return forward(rows).detach().cpu().numpy()

        return train, outputs

    def disagreement(self, batches, summary=np.max, **parameters):
        """Train both in float32, and return the gap between their outputs as a share of what training has changed.

        Neither has dropout, whose draws cannot be the same.
        """
        module = copy.deepcopy(self.start)
        without_dropout(module)
        rows = np.arange(self.model.batch_size)
        train_plain, plain_outputs = self.plain(copy.deepcopy(module))
        before = plain_outputs(rows)
        train_plain(batches)
        with self.ours(module, precision="float32", **parameters) as train:
            train(batches)
        after = plain_outputs(rows)
        ours = predict_scores(module, self.inputs, len(rows), classes=3)
        return summary(np.abs(ours - after)) / summary(np.abs(after - before))

    def our_speed(self, batches, warm_up, **parameters):
        with self.ours(copy.deepcopy(self.start), **parameters) as train:
            return speed(train, batches, warm_up)

    def plain_speed(self, batches, warm_up, is_tuned=False, attention=None):
        module = copy.deepcopy(self.start)
        if attention:
            module.classifier.set_attn_implementation(attention)
        train, _ = self.plain(module, is_tuned)
        return speed(train, batches, warm_up)


def speed(train, batches, warm_up):
    """Return documents a second, after the first `warm_up` batches have been run once."""
    train(batches[:warm_up])
    started = time.perf_counter()
    train(batches)
    return sum(map(len, batches)) / (time.perf_counter() - started)
