import pytest
import torch
import transformers

from tests.models.language.mock_server import MockServer

WORDS = "positive negative neutral yes no good bad profit rose fell the company acme news".split()


def save_classifier(folder, encoder, labels=("negative", "neutral", "positive"), seed=0, **config):
    """Put a classifying layer with random weights on the tiny BERT."""
    torch.manual_seed(seed)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder, id2label=dict(enumerate(labels)), **config
    )
    for name, weight in model.named_parameters():
        if weight.ndim == 2 and "position" not in name:  # far from zero, so that texts get different scores
            torch.nn.init.normal_(weight, std=0.2)
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def classifier(tmp_path_factory, encoder):
    return save_classifier(tmp_path_factory.mktemp("classifier"), encoder)


def _chat_tokenizer():
    vocabulary = {word: place for place, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])}
    tokenizer = transformers.BertTokenizer(vocab=vocabulary, extra_special_tokens=["<|user|>", "<|end|>"])
    tokenizer.chat_template = "{% for m in messages %}<|user|>{{ m.content }}<|end|>{% endfor %}"
    return tokenizer


@pytest.fixture(scope="session", params=["decoder", "encoder and decoder"])
def language_model(request, tmp_path_factory):
    """A tiny language model with random weights."""
    folder = tmp_path_factory.mktemp("llm")
    tokenizer = _chat_tokenizer()
    torch.manual_seed(0)
    if request.param == "decoder":
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        config = transformers.LlamaConfig(
            vocab_size=len(tokenizer), max_position_embeddings=200, initializer_range=0.1, **sizes
        )
        model = transformers.LlamaForCausalLM(config)
    else:
        sizes = {"d_model": 32, "d_ff": 32, "d_kv": 16, "num_layers": 1, "num_heads": 2}
        config = transformers.T5Config(
            vocab_size=len(tokenizer), decoder_start_token_id=0, initializer_factor=0.5, **sizes
        )
        model = transformers.T5ForConditionalGeneration(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def server():
    with MockServer() as running:
        yield running
