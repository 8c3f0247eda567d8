"""Fine-tuning a Hugging Face encoder on the readable text."""

import json
import os
from contextlib import nullcontext

import torch
import transformers
from tokenizers import Tokenizer
from torch import nn

from newsalpha.models.base import FitData
from newsalpha.models.corpus import Corpus
from newsalpha.models.kinds.bert import BertParameters
from newsalpha.models.networks.dropout import Dropout, QuickAttentionDropout
from newsalpha.models.networks.network import Network
from newsalpha.models.pretrained import PretrainedSource, pretrained_sources
from newsalpha.models.pytorch.encoders import Tokens, load_encoder, only_first_token_at_the_end


class BertModule(nn.Module):
    """A Hugging Face classifier that takes one argument and gives its logits, as our other modules do."""

    def __init__(self, classifier: nn.Module) -> None:
        super().__init__()
        self.classifier = classifier
        for part in list(classifier.modules()):
            for name, layer in part.named_children():
                if type(layer) is nn.Dropout:
                    setattr(part, name, Dropout(layer.p))

    def forward(self, piece: dict[str, torch.Tensor]) -> torch.Tensor:
        needs_quick_dropout = self.training and piece["input_ids"].is_cpu
        dropout = QuickAttentionDropout() if needs_quick_dropout else nullcontext()
        with dropout, only_first_token_at_the_end(self.classifier):
            return self.classifier(**piece).logits


class Bert(BertParameters, Network):
    """Fine-tune a Hugging Face encoder on the readable text. The saved model holds all of it, tokenizer too.

    Parameters
    ----------
    encoder : str or Path, default="google-bert/bert-base-uncased"
        A name on huggingface.co, or a folder. It must have safetensors weights.
    max_tokens : int, default=500
        A longer text is cut off.
    knowledge_cutoff : date, optional
        The last day that the encoder can know of.
    epochs, batch_size, learning_rate, patience, device, precision, seed, class_weight, calibrate
        As for every `Network`, with 3 epochs, batches of 32 and a rate of 0.00005.

    Examples
    --------
    The encoder is fetched by `fit`. Its age is known before that:

    >>> Bert().pretrained_on()[0].knowledge_cutoff
    datetime.date(2018, 10, 31)
    """

    _may_skip_parameters = True  # some encoders have layers that their classifier does not use

    def pretrained_on(self) -> list[PretrainedSource]:
        return pretrained_sources(self.encoder, self.knowledge_cutoff)

    def _fit_inputs(self, data: FitData) -> Tokens:
        self._pretrained, tokenizer = load_encoder(os.fspath(self.encoder), self.max_tokens, len(self.classes_))
        self.config_ = self._pretrained.config.to_json_string(use_diff=False)
        self.tokenizer_ = tokenizer.to_str()
        return self._encode(data.training.corpus)

    def _encode(self, corpus: Corpus) -> Tokens:
        return Tokens.of(corpus.texts("readable"), Tokenizer.from_str(self.tokenizer_), self._config())

    def _module(self, is_new: bool) -> nn.Module:
        if is_new:
            classifier = self._pretrained
            del self._pretrained  # the fitted model keeps only `weights_`
        else:
            classifier = transformers.AutoModelForSequenceClassification.from_config(
                self._config(), trust_remote_code=False
            )
        return BertModule(classifier)

    def _config(self) -> transformers.PreTrainedConfig:
        stored = json.loads(self.config_)
        harmless = {key: value for key, value in stored.items() if not _may_name_code(key)}
        return transformers.AutoConfig.for_model(**harmless)


def _may_name_code(key: str) -> bool:
    """Keys that choose an implementation can name code to fetch, so a saved model may not set them."""
    return "implementation" in key or key == "auto_map" or key.startswith("_")
