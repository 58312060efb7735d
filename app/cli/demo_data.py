"""A made-up film catalogue and its users. Tastes are planted, so the models have something to find."""

from itertools import product
from typing import NamedTuple

import numpy as np

from app.data.fields import DAY
from app.data.records import Item, Rating, User

# For each genre: first words, last words, and what its plots are about.
_GENRES = {
    "Science fiction": (
        "Orbital Quantum Distant Silent Lunar Frozen Synthetic Outer",
        "Signal Colony Horizon Protocol Voyage Engine Frontier",
        "a starship crew, a failing reactor and a message from deep space",
    ),
    "Fantasy": (
        "Enchanted Silver Forgotten Ancient Hollow Winged Emerald Wandering",
        "Crown Dragon Kingdom Spell Forest Tower Prophecy",
        "a young mage, a stolen crown and a dragon under the mountain",
    ),
    "Crime": (
        "Crooked Cold Midnight Perfect Dirty Double Missing Final",
        "Alibi Heist Witness Verdict Detective Ransom Motive",
        "a weary detective, a vanished witness and a bank job gone wrong",
    ),
    "Horror": (
        "Haunted Creeping Pale Buried Nameless Rotten Whispering Cursed",
        "Cellar Asylum Ritual Doll Marsh Attic Lodger",
        "an empty house, a locked cellar and something that knocks at night",
    ),
    "Romance": (
        "Tender Summer Secret Parisian Unsent Second Autumn Borrowed",
        "Letters Promise Waltz Kiss Wedding Postcard Serenade",
        "two strangers, a missed train and a summer of love letters",
    ),
    "Comedy": (
        "Accidental Awkward Clumsy Unlikely Ridiculous Overbooked Reluctant Noisy",
        "Roommates Holiday Uncle Reunion Picnic Intern Neighbours",
        "a hopeless intern, a family reunion and a runaway goat",
    ),
    "Animation": (
        "Little Brave Tiny Fluffy Curious Sleepy Flying Paper",
        "Otter Robot Penguin Badger Teapot Fox Balloon",
        "talking animals, a lost toy and the long way home",
    ),
    "Documentary": (
        "Living Hidden Vanishing Unseen Changing Wild Measured Working",
        "Oceans Cities Glaciers Rivers Archives Deserts Harvests",
        "scientists, field recordings and a changing planet",
    ),
}
_NAMES = "ada ben cleo dev eli fay gus hana ivo jun kai lena milo nora omar pia quin rosa sam tess"
_REGULARS, _NEWCOMERS = 750, 700


class Demo(NamedTuple):
    items: list[Item]
    users: list[User]
    ratings: list[Rating]


def generate(until: int, seed: int = 7) -> Demo:
    """Two years of ratings that end at `until`. Neighbouring genres in the table attract the same people."""
    random = np.random.default_rng(seed)
    genres, names = list(_GENRES), _NAMES.split()
    items: list[Item] = []
    traits = []
    for number, (genre, (firsts, lasts, plot)) in enumerate(_GENRES.items()):
        for first, last in product(firsts.split(), lasts.split()):
            mix = np.eye(len(genres))[number]
            categories = [genre]
            if random.random() < 0.25:
                mix[number ^ 1] = 0.6
                categories.append(genres[number ^ 1])
            year = int(random.integers(1975, 2025))
            traits.append([*mix, (year - 2000) / 40, random.normal(0, 0.35)])
            items.append({
                "item_id": f"{first}-{last}".lower(),
                "title": f"{first} {last} ({year})",
                "text": f"A synthetic film about {plot}.",
                "categories": categories,
                "attributes": {"year": year, "minutes": int(random.integers(80, 160)), "synthetic": True},
            })  # fmt: skip
    quality = random.normal(0, 0.4, len(items))
    fame = random.normal(0, 0.8, len(items)) + quality

    users: list[User] = []
    ratings: list[Rating] = []
    for number in range(_REGULARS + _NEWCOMERS):
        user_id = names[number % len(names)] + (str(number // len(names)) if number >= len(names) else "")
        favourite, age = number % len(genres), int(random.integers(16, 75))
        taste = np.append(random.normal(-0.2, 0.4, len(genres)), [(45 - age) / 25, random.normal()])
        taste[[favourite, favourite ^ 1]] += 1.2, 0.5
        liking = np.array(traits) @ taste
        is_new = number >= _REGULARS  # a newcomer has rated a few films, in one recent sitting
        usual = int(np.clip(random.lognormal(3.3, 0.6), 25 if number < len(names) else 5, 200))
        count = 2 + usual // 30 if is_new else usual
        watched = random.permutation(np.argsort(-(2 * liking + fame + random.gumbel(size=len(items))))[:count])
        stars = 2.9 + random.normal(0, 0.3) + quality[watched] + liking[watched] + random.normal(0, 0.5, count)
        ages = np.sort(random.uniform(0, random.uniform(60, 730), count))[::-1]
        if is_new:
            ages = random.uniform(0, 35) + ages / 100_000
        users.append({"user_id": user_id, "attributes": {"age": age, "joined_for": genres[favourite]}})
        ratings += [
            {
                "user_id": user_id,
                "item_id": items[item]["item_id"],
                "rating": rating,
                "timestamp": until - int(days * DAY),
            }
            for item, rating, days in zip(watched, np.clip(np.rint(stars), 1, 5).tolist(), ages, strict=True)
        ]
    return Demo(items, users, ratings)
