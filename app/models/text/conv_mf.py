from dataclasses import replace
from importlib.util import find_spec
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset
from app.errors import TrainingError
from app.models.context import FitContext
from app.models.factorization.factor_scorer import FactorScorer
from app.models.factorization.pmf import PMF

NO_TEXT = "needs text, and no item has any: send `text` with POST /items or `nextpick import items`"
_SETTLING = 3  # sweeps before the network starts: until then the item vectors are mostly noise
_HELD_OUT, _MIN_HELD = 10, 20  # one item in ten is kept from the network, if that makes enough to judge it by


class ConvMF(PMF):
    """`pmf` whose prior mean for q_i is a convolutional network's reading of the item's text (Kim et al. 2016).

    Each sweep solves the users, trains the network towards the item vectors, and solves the items.
    An unrated item gets q_i = cnn(text), scaled by how well that fits items which the network was not taught.
    An unknown user gets the baseline's μ + b_i.
    """

    needs_text: ClassVar[bool] = True

    epochs: int = Field(8, ge=1, le=1000, description="Sweeps; all but the first three also train the network.")
    words: int = Field(300, ge=1, le=1000, description="How much of each text is read.")
    vocabulary: int = Field(8000, ge=1, le=100_000, description="How many different words the network knows.")
    embedding: int = Field(200, ge=1, le=512, description="Length of each word's vector.")
    filters: int = Field(100, ge=1, le=512, description="Filters for each window of 3, 4 and 5 words.")
    dropout: float = Field(0.2, ge=0, le=0.9, description="Share of the hidden layer left out at each step.")
    word_dropout: float = Field(0.4, ge=0, le=0.9, description="Share of the words blanked at each step.")
    learning_rate: float = Field(0.001, gt=0, le=0.1, description="The network's step size, for Adam.")

    @model_validator(mode="after")
    def _needs_extra(self) -> Self:
        if not all(map(find_spec, ("jax", "optax"))):
            raise ValueError("needs the text extra: run `pip install 'nextpick[text]'` and restart")
        return self

    def fit(self, data: Dataset, context: FitContext) -> FactorScorer:
        if not any(data.texts):
            raise TrainingError(f"conv_mf {NO_TEXT}, or stop fitting it with DELETE /admin/models/conv_mf")
        from app.models.text.text_network import TextNetwork, initial
        from app.models.text.words import encode, starting_vectors

        random, texts = np.random.default_rng(self.seed), encode(data.texts, self.vocabulary, self.words)
        counts, described = data.ratings.column_counts, np.flatnonzero([len(text) for text in texts])
        rated = random.permutation(described[counts[described] > 0])
        if not len(rated):
            return self.alternate(data, context)
        held, taught = np.split(rated, [len(rated) // _HELD_OUT if len(rated) >= _HELD_OUT * _MIN_HELD else 0])
        weights = np.sqrt(counts / counts[rated].mean()).astype(np.float32)  # few ratings make a poor target
        parameters = initial(starting_vectors(texts, self.embedding, random), self.filters, self.factors, random)
        network = TextNetwork(texts, parameters, random)

        def item_prior(epoch: int, users: Floats, vectors: Floats) -> Floats:
            last = epoch == self.epochs - 1
            if epoch < _SETTLING and not last:
                return np.zeros_like(vectors)
            network.train(taught, vectors, weights, self.learning_rate, self.dropout, self.word_dropout)
            readings = network.predict(described if last else taught)
            if last and len(held):
                trust = _trust(readings[held], vectors[held], counts[held], users)
                readings[np.setdiff1d(described, taught)] *= trust
            return readings

        return replace(self.alternate(data, context, item_prior), cold_items=True)


def _trust(readings: Floats, vectors: Floats, counts: Array, users: Floats) -> float:
    """The multiple of the readings, from 0 to 1, that predicts most like the vectors. Useless text gets about 0."""
    felt = readings @ (users.T @ users / len(users))
    agreement, size = (counts @ (felt * each).sum(axis=1) for each in (vectors, readings))
    return float(np.clip(agreement / (size + 1e-12), 0, 1))
