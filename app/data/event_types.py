"""What a type of event means, by default from its name, or as the operator has set it."""

import math
import re
from functools import lru_cache
from typing import Literal, NamedTuple

Meaning = Literal["positive", "negative", "ignored"]

HIDES_PATTERN = r"^(always|never|[1-9][0-9]{0,4}d)$"

# A name counts if it holds one of these as whole words: `order_refunded` does, and `unhide` does not.
_RETURNS = "return returns returned refund refunds refunded chargeback"
_NEGATIVE = f"""{_RETURNS} dislike dislikes disliked notinterested uninterested notrelevant notforme hide hidden skip
skips skipped thumbsdown thumbdown downvote downvoted votedown dismiss dismissed block blocked mute muted reject
rejected hate hated swipeleft showless seeless dontrecommend donotrecommend"""
_IGNORED = "impression impressions"
_PURCHASES = """purchase purchases purchased repurchase order orders ordered reorder preorder buy buys bought checkout
transaction transactions sale sales paid"""
_UNFINISHED = "begin start started initiate initiated step intent abandon abandoned failed canceled updated"
# With one of these, the name is about something else: `return_visit`, `skip_intro`, `undo_dislike`.
_OTHER_SENSE = "visit visitor view viewed click clicked policy intro ad ads undo un remove removed cancel cancelled"

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class TypeSetting(NamedTuple):
    """What the operator has set for a type. None leaves the default."""

    meaning: Meaning | None = None
    hides: str | None = None  # "always", "never", or a number of days such as "30d"


class TypeRules(NamedTuple):
    """The rules in force for a type."""

    meaning: Meaning
    hides: str
    is_return: bool  # it takes back a purchase

    @property
    def hidden_days(self) -> float:
        """How long an event hides its item from its user: 0 for never, and infinity for always."""
        if self.hides == "always":
            return math.inf
        return 0.0 if self.hides == "never" else float(self.hides.removesuffix("d"))


def resolve(name: str, setting: TypeSetting | None = None) -> TypeRules:
    """Return the rules for the type of that name: the operator's setting, with defaults for the rest."""
    meaning, hides = setting or TypeSetting()
    if not meaning:
        meaning = "negative" if _holds(name, _NEGATIVE) else "ignored" if _holds(name, _IGNORED) else "positive"
    hides = hides or ("never" if meaning == "ignored" else "always")
    return TypeRules(meaning, hides, meaning == "negative" and _holds(name, _RETURNS))


@lru_cache(1000)
def names_purchase(name: str) -> bool:
    """Whether the name is that of a finished purchase: `order_completed` is, and `begin_checkout` is not."""
    return _holds(name, _PURCHASES) and not _holds(name, _UNFINISHED)


def _holds(name: str, known: str) -> bool:
    """Whether some run of the name's words spells a known name, in any case and punctuation."""
    words = [word.lower() for word in _WORD.findall(name)]
    runs = {"".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)}
    return not runs.isdisjoint(known.split()) and set(words).isdisjoint(_OTHER_SENSE.split())
