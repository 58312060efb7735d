"""The convolutional network of `conv_mf`. It needs JAX, so only a fit may import this module."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from app.data.arrays import Array, Floats, Numbers

WINDOWS = (3, 4, 5)
_HIDDEN = 200
_BATCH = 64
_GAP = max(WINDOWS) - 1  # blanks after each text, so that no window reaches into the next

Parameters = dict[str, Any]


class PackedTexts(NamedTuple):
    """Texts end to end in one stream of fixed length: one shape to compile, and little padding to convolve."""

    words: Numbers  # 0 is a blank
    owners: Numbers  # the slot of each position's text; one past the last slot for a blank


def pack(texts: Sequence[Numbers], slots: int, length: int) -> PackedTexts:
    words, owners, start = np.zeros(length, np.int32), np.full(length, slots, np.int32), 0
    for slot, text in enumerate(texts):
        words[start : start + len(text)], owners[start : start + len(text)] = text, slot
        start += len(text) + _GAP
    return PackedTexts(words, owners)


def initial(embeddings: Floats, filters: int, outputs: int, random: np.random.Generator) -> Parameters:
    def layer(spread: float, *shape: int) -> tuple[Array, Array]:
        return spread * random.standard_normal(shape, np.float32), np.zeros(shape[0], np.float32)

    embedding, pooled = embeddings.shape[1], len(WINDOWS) * filters
    return {
        "embeddings": embeddings,
        "filters": [layer((window * embedding) ** -0.5, filters, window, embedding) for window in WINDOWS],
        "hidden": layer(pooled**-0.5, _HIDDEN, pooled),
        "output": layer(0.1 * _HIDDEN**-0.5, outputs, _HIDDEN),
    }


def _pooled(vectors: Any, kernel: Any, owners: Any, slots: int) -> Any:
    """Each filter's largest response in each text."""
    window = kernel.shape[1]
    starts = len(vectors) - window + 1
    windows = jnp.concatenate([vectors[offset : offset + starts] for offset in range(window)], axis=1)
    responses = windows @ kernel.reshape(len(kernel), -1).T
    return jax.ops.segment_max(responses, owners[:starts], slots + 1)[:slots]


@partial(jax.jit, static_argnames="slots")
def outputs(parameters: Parameters, batch: PackedTexts, slots: int, kept: Any = 1.0) -> Any:
    """cnn(text) for each slot. `kept` is the dropout mask of the hidden layer."""
    vectors = parameters["embeddings"][batch.words] * (batch.words > 0)[:, None]
    pooled = [_pooled(vectors, kernel, batch.owners, slots) + bias for kernel, bias in parameters["filters"]]
    weights, bias = parameters["hidden"]
    hidden = jnp.tanh(jax.nn.relu(jnp.concatenate(pooled, axis=1)) @ weights.T + bias) * kept
    weights, bias = parameters["output"]
    return jnp.tanh(hidden @ weights.T + bias)


def loss(parameters: Parameters, batch: PackedTexts, targets: Any, weights: Any, kept: Any) -> Any:
    """Σ w_i ‖q_i − cnn(text_i)‖²; an empty slot weighs 0."""
    return jnp.square(outputs(parameters, batch, len(targets), kept) - targets).sum(axis=1) @ weights


@partial(jax.jit, donate_argnums=(0, 1))
def _step(parameters: Parameters, moments: Any, rate: float, *example: Any) -> tuple[Parameters, Any]:
    updates, moments = optax.adam(rate).update(jax.grad(loss)(parameters, *example), moments)
    return optax.apply_updates(parameters, updates), moments


class TextNetwork:
    """The network in training, over one catalogue. Items are positions in `texts`."""

    def __init__(self, texts: list[Numbers], parameters: Parameters, random: np.random.Generator) -> None:
        self._texts, self._random = texts, random
        self._parameters = jax.tree.map(jnp.asarray, parameters)
        self._moments = optax.adam(1.0).init(self._parameters)
        lengths = [len(text) + _GAP for text in texts if len(text)] or [1 + _GAP]
        self._slots = int(np.clip(len(lengths) // 16, 4, _BATCH))  # a small catalogue still needs enough steps
        self._length = max(self._slots * sum(lengths) // len(lengths), *lengths)

    def _batches(self, items: Array) -> Iterator[tuple[list[int], PackedTexts]]:
        groups: list[list[int]] = []
        room = 0
        for item in items:
            needed = len(self._texts[item]) + _GAP
            if needed > room or len(groups[-1]) == self._slots:
                groups.append([])
                room = self._length
            groups[-1].append(item)
            room -= needed
        for group in groups:
            yield group, pack([self._texts[item] for item in group], self._slots, self._length)

    def train(
        self, items: Array, targets: Floats, weights: Floats, rate: float, dropout: float, word_dropout: float
    ) -> None:
        """One pass over those items, towards their rows of `targets`."""
        for group, batch in self._batches(self._random.permutation(items)):
            rows = np.resize(group, self._slots)
            kept = (self._random.random((self._slots, _HIDDEN)) >= dropout) / np.float32(1 - dropout)
            batch.words[self._random.random(self._length) < word_dropout] = 0
            example = batch, targets[rows], weights[rows] * (np.arange(self._slots) < len(group)), kept
            self._parameters, self._moments = _step(self._parameters, self._moments, rate, *example)

    def predict(self, items: Array) -> Floats:
        """One row for every item of the catalogue; zero for those not asked for."""
        rows = np.zeros((len(self._texts), len(self._parameters["output"][1])), np.float32)
        for group, batch in self._batches(items):
            rows[group] = np.asarray(outputs(self._parameters, batch, self._slots))[: len(group)]
        return rows
