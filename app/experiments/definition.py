"""What an experiment is, and which arm a user gets."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.data.fields import Label, Number
from app.data.hashing import HASH_BITS, stable_hash

Measure = Literal["users", "events", "value"]

MAX_ARMS = 10


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Arm(_Settings):
    share: Number = Field(gt=0, le=1_000_000, description="Of the users: fractions that add up to 1, or whole parts.")
    scenario: Label = Field(description="What this arm's users get.")


class Metric(_Settings):
    type: Label = Field(description="The type of event that counts.")
    measure: Measure = Field(description="For each user: whether they had one, how many, or their summed `value`.")


class Definition(_Settings):
    scenario: Label = Field(description="The scenario whose users are split.")
    arms: dict[Label, Arm] = Field(min_length=2, max_length=MAX_ARMS, description="The first is the control.")
    metric: Metric

    @model_validator(mode="after")
    def _shares_cover_everyone(self) -> Self:
        shares = [arm.share for arm in self.arms.values()]
        adds_up = any(abs(sum(shares) / whole - 1) < 0.011 for whole in (1, 100))  # 0.33 may stand for a third
        if not adds_up and any(share % 1 for share in shares):
            raise ValueError(f"the arms' shares add up to {sum(shares):g}: make that 1, or give whole parts")
        return self

    @property
    def scenarios(self) -> set[str]:
        """The one that is split, and those of the arms."""
        return {self.scenario, *(arm.scenario for arm in self.arms.values())}


@dataclass(frozen=True)
class Experiment:
    """An arm is known by its place in the definition, so the control is 0."""

    name: str
    definition: Definition
    started: int

    @cached_property
    def arm_names(self) -> list[str]:
        return list(self.definition.arms)

    @cached_property
    def shares(self) -> list[float]:
        """Each arm's fraction of the users."""
        parts = [arm.share for arm in self.definition.arms.values()]
        return [part / sum(parts) for part in parts]

    @cached_property
    def _bounds(self) -> list[float]:
        return [share * 2**HASH_BITS for share in accumulate(self.shares[:-1])]

    def arm_of(self, user_id: str) -> int:
        """Return the user's arm, which depends only on their id and the experiment's name and shares."""
        return bisect(self._bounds, stable_hash(self.name, user_id))
