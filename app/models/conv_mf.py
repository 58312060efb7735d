from dataclasses import replace
from importlib.util import find_spec
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.errors import TrainingError
from app.models.context import FitContext
from app.models.factor_scorer import FactorScorer
from app.models.pmf import PMF

NO_TEXT = "needs text, and no item has any: send `text` with POST /items or `nextpick import items`"
_SETTLING = 3  # sweeps before the network starts: until then the item vectors are mostly noise


class ConvMF(PMF):
    """`pmf` whose prior mean for q_i is a convolutional network's reading of the item's text (Kim et al. 2016).

    Each sweep solves the users, trains the network towards the item vectors, and solves the items.
    An unrated item gets q_i = cnn(text), and an unknown user the baseline's μ + b_i.
    """

    needs_text: ClassVar[bool] = True

    epochs: int = Field(9, ge=1, le=1000, description="Sweeps; all but the first three also train the network.")
    words: int = Field(300, ge=1, le=1000, description="How much of each text is read.")
    vocabulary: int = Field(8000, ge=1, le=100_000, description="How many different words the network knows.")
    embedding: int = Field(200, ge=1, le=512, description="Length of each word's vector.")
    filters: int = Field(100, ge=1, le=512, description="Filters for each window of 3, 4 and 5 words.")
    dropout: float = Field(0.2, ge=0, le=0.9, description="Share of the hidden layer left out at each step.")
    learning_rate: float = Field(0.001, gt=0, le=0.1, description="The network's step size, for Adam.")

    @model_validator(mode="after")
    def _needs_extra(self) -> Self:
        if not all(map(find_spec, ("jax", "optax", "regex"))):
            raise ValueError("needs the text extra: run `pip install 'nextpick[text]'` and restart")
        return self

    def fit(self, data: Dataset, context: FitContext) -> FactorScorer:
        if not any(data.texts):
            raise TrainingError(f"conv_mf {NO_TEXT}, or stop fitting it with DELETE /admin/models/conv_mf")
        from app.models.text_network import TextNetwork, initial
        from app.models.words import encode

        random, texts = np.random.default_rng(self.seed), encode(data.texts, self.vocabulary, self.words)
        known_words = max(int(text.max(initial=0)) for text in texts)
        network = TextNetwork(texts, initial(known_words, self.embedding, self.filters, self.factors, random), random)
        described = np.flatnonzero([len(text) for text in texts])
        taught = described[data.ratings.column_counts[described] > 0]

        def item_prior(epoch: int, vectors: Floats) -> Floats:
            last = epoch == self.epochs - 1
            if not len(taught) or (epoch < _SETTLING and not last):
                return np.zeros_like(vectors)
            network.train(taught, vectors, self.learning_rate, self.dropout)
            return network.predict(described if last else taught)

        return replace(self.alternate(data, context, item_prior), cold_items=bool(len(taught)))
