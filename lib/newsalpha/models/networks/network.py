"""What all networks share: Adam, early stopping, checkpoints, and any number of processes."""

import hashlib
from contextlib import nullcontext
from math import ceil
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from newsalpha.core.processes import process_rank
from newsalpha.core.statistics.losses import log_loss
from newsalpha.core.version import code_version
from newsalpha.models.base import FitData, Labelled, TextModel
from newsalpha.models.checkpoints import DIGEST_BYTES, checkpoint_path
from newsalpha.models.corpus import Corpus
from newsalpha.models.networks.checkpoint import Checkpoint, Progress, Quality, Tensors
from newsalpha.models.networks.compiled import DeviceFeed, Movable, compiled, pays_to_compile
from newsalpha.models.networks.processes import across_processes, first_process_values
from newsalpha.models.networks.training import (
    Feed,
    HostFeed,
    Inputs,
    Objective,
    predict_scores,
    targets_of,
    train_epoch,
)
from newsalpha.models.parameters import LayerParameters, NetworkParameters
from newsalpha.models.pytorch.devices import (
    choose_device,
    device_for_predicting,
    device_of,
    has_fast_bfloat16,
    repeatable,
)
from newsalpha.models.spool import row_slices

_LEAST_PATIENCE_STEPS = 30  # on few rows an epoch is a few steps, and too early to give up after
_SEED_LIMIT = 1 << 40


class Network(TextModel, NetworkParameters):
    """A neural network. A subclass supplies its inputs and its module.

    Parameters
    ----------
    epochs : int
        The most passes over the training rows. The best one on the validation rows is kept.
    batch_size : int
    learning_rate : float
        For Adam.
    patience : int or None, default=3
        Epochs without progress before stopping, and at least 30 steps. With None the last epoch is kept.
    device : str, default="auto"
        "cpu", "cuda", "cuda:N" or "mps". "auto" takes a CUDA GPU if there is one.
    precision : "auto" or "float32", default="auto"
        With "auto", training multiplies in bfloat16 on hardware that has it. Predictions are always in float32.
    compile : "auto" or bool, default="auto"
        Keep the rows on the device, and compile the steps. "auto" does so for a long fit on a GPU. `Bert` lacks it.
    seed, class_weight, calibrate
        As for every `TextModel`.

    Attributes
    ----------
    losses_, training_losses_ : list of float
        After each epoch, on the validation rows and on the training rows.
    accuracies_, training_accuracies_ : list of float
        The same for the share of rows whose class is predicted. Training rows are judged as they are met, with dropout.
    weights_ : dict of ndarray
        The module's state.
    """

    # Whether some parameter may get no gradient, which several processes then have to look out for.
    _may_skip_parameters: ClassVar[bool] = False

    def _fit_inputs(self, data: FitData) -> Inputs:
        """Learn how texts are to be encoded, and encode the training rows."""
        raise NotImplementedError

    def _encode(self, corpus: Corpus) -> Inputs:
        raise NotImplementedError

    def _module(self, is_new: bool) -> nn.Module:
        """Build the module. `is_new` is false where its weights are about to be replaced by saved ones."""
        raise NotImplementedError

    def _fit(self, data: FitData) -> None:
        device = choose_device(self.device)
        with repeatable(device, self.seed):
            inputs = self._fit_inputs(data)
            module = self._module(is_new=True).to(device)
            objective = Objective(module, self._in_bfloat16(device))
            feed = self._feed(inputs, data.training.codes, device)
            with compiled(objective) if isinstance(feed, DeviceFeed) else nullcontext(objective) as runnable:
                progress = self._train(module, runnable, feed, data, self._checkpoint_path(inputs, data))
        self.weights_ = {name: tensor.numpy() for name, tensor in progress.best_weights.items()}
        validated = progress.validation if data.validation else []
        self.losses_ = [epoch.loss for epoch in validated]
        self.accuracies_ = [epoch.accuracy for epoch in validated]
        self.training_losses_ = [epoch.loss for epoch in progress.training]
        self.training_accuracies_ = [epoch.accuracy for epoch in progress.training]

    def _in_bfloat16(self, device: torch.device) -> bool:
        return self.precision == "auto" and has_fast_bfloat16(device)

    def _feed(self, inputs: Inputs, codes: np.ndarray, device: torch.device) -> Feed:
        """Choose where the training rows are kept. The steps are compiled if that is on the device."""
        targets = targets_of(codes, self._row_weights(codes), len(self.classes_))
        if isinstance(self, LayerParameters) and isinstance(inputs, Movable):
            steps = self.epochs * ceil(len(codes) / self.batch_size)
            compiles = pays_to_compile(inputs, device, steps) if self.compile == "auto" else self.compile
            if compiles:
                return DeviceFeed(inputs, targets, device, self.batch_size)
        return HostFeed(inputs, targets, device)

    def _train(self, module: nn.Module, objective: nn.Module, feed: Feed, data: FitData, path: str | None) -> Progress:
        rows = len(data.training)
        validation_inputs = self._encode(data.validation.corpus) if data.validation else None
        shared_objective = across_processes(objective, self._may_skip_parameters)
        optimizer = torch.optim.Adam(module.parameters(), self.learning_rate, fused=True)
        checkpoint = Checkpoint(path, module, optimizer)

        progress = checkpoint.resume()
        while not self._is_done(progress, rows):
            batches = self._start_epoch(progress.epochs, rows)
            progress.training.append(train_epoch(shared_objective, optimizer, feed, batches))
            quality = self._agreed_quality(module, validation_inputs, data.validation)
            progress.validation.append(quality)
            if not self.patience or quality.loss <= min(progress.validation_losses):
                progress.best_weights = _copy_of_weights(module)
            checkpoint.save(progress, is_done=self._is_done(progress, rows))
        return progress

    def _start_epoch(self, epoch: int, rows: int) -> list[np.ndarray]:
        """Seed dropout and draw the batches by the epoch's number, so that a resumed fit draws as an unbroken one."""
        rng = np.random.default_rng([self.seed, epoch])
        shuffled = rng.permutation(rows)
        torch.manual_seed(int(rng.integers(_SEED_LIMIT)) + process_rank())
        return [shuffled[batch] for batch in row_slices(rows, self.batch_size)]

    def _agreed_quality(self, module: nn.Module, inputs: Inputs | None, validation: Labelled | None) -> Quality:
        """Judge the validation rows as the first process does, so that all stop at the same epoch."""
        if inputs is None or validation is None:
            return Quality(loss=0.0, accuracy=0.0)
        device = device_of(module)
        scores = predict_scores(module, inputs, len(validation), len(self.classes_), self._in_bfloat16(device))
        probabilities = self._calibrated(scores, validation)
        is_right = probabilities.argmax(axis=1) == validation.codes
        quality = Quality(loss=log_loss(probabilities, validation.codes), accuracy=float(is_right.mean()))
        return Quality(*first_process_values(quality, device))

    def _is_done(self, progress: Progress, rows: int) -> bool:
        if progress.epochs >= self.epochs:
            return True
        if not self.patience or progress.epochs == 0:
            return False
        epochs_since_best = int(np.argmin(progress.validation_losses[::-1]))
        steps_since_best = epochs_since_best * rows / self.batch_size
        return epochs_since_best >= self.patience and steps_since_best >= _LEAST_PATIENCE_STEPS

    def _checkpoint_path(self, inputs: Inputs, data: FitData) -> str | None:
        """Name the checkpoint by the code, the parameters and the rows, so that only the very same fit resumes it."""
        if not data.checkpoint_folder:
            return None
        described = repr((code_version(), type(self).__name__, sorted(self.get_params().items())))
        digest = hashlib.blake2b(described.encode(), digest_size=DIGEST_BYTES)
        arrays = [*inputs.arrays(), data.training.codes]
        if data.validation:
            arrays += [data.validation.codes, data.validation.corpus.rows]
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
        return checkpoint_path(data.checkpoint_folder, digest.hexdigest())

    def _scores(self, corpus: Corpus) -> np.ndarray:
        with torch.random.fork_rng([]):
            module = self._module(is_new=False)
        module.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights_.items()}, assign=True)
        module.to(device_for_predicting(self.device))
        return predict_scores(module, self._encode(corpus), len(corpus), len(self.classes_))


def _copy_of_weights(module: nn.Module) -> Tensors:
    """Copy a module's state to the host. NumPy does it, which gets large blocks of memory faster than torch."""
    return {name: torch.from_numpy(tensor.cpu().numpy().copy()) for name, tensor in module.state_dict().items()}
