"""A made-up shop beside the demo's films: products, visits that end in orders, and a running experiment."""

import random
from collections import Counter
from typing import Any, NamedTuple

from app.data import list_ids
from app.data.fields import DAY
from app.data.list_ids import ListOrigin
from app.data.records import Event, Item
from app.experiments.definition import Definition, Experiment
from app.store import events, experiments, exposures, items, results, scenarios
from app.store.engine.transaction import Write, dump_json

# Each department's products, with their prices and variants. Those side by side in pairs are bought together.
_DEPARTMENTS = {
    "Snacks": ({"Popcorn": 4, "Lemonade": 3, "Nachos": 5, "Dip": 3}, ("Classic", "Spicy", "Smoky", "Light")),
    "Coffee and tea": ({"Coffee": 9, "Biscuits": 4, "Tea": 6, "Honey": 7}, ("Highland", "Island", "Valley", "Forest")),
    "Living room": ({"Blanket": 32, "Cushion": 18, "Lamp": 39, "Shade": 14}, ("Red", "Green", "Grey", "Blue")),
    "Collecting": ({"Poster": 12, "Frame": 21, "Figure": 26, "Stand": 9}, ("Space", "Dragon", "Noir", "Otter")),
}
_USED_UP = "Snacks", "Coffee and tea"  # and so bought again
_BRANDS = "Marquee", "Usher", "Matinee"
_SHOPPERS, _DAYS, _EXPERIMENT_DAYS = 1200, 35, 21
_MINUTE = 60_000

_SCENARIOS: dict[str, dict[str, Any]] = {
    "film_night": {
        "base": "for_you",
        "exclude_category": ["Shop"],
        "where": {"year": {"gte": 1980}},
        "boost": [{"category": ["Fantasy"], "factor": 3}],
        "pin": [{"item_id": "brave-otter", "position": 3}],
    },
    "shop_front": {"base": "for_you", "category": ["Shop"], "include_seen": True, "cap": {"parent": 2}},
    "shop_best_sellers": {"base": "best_sellers", "category": ["Shop"], "include_seen": True},
    "alternatives": {"base": "similar", "category": ["Shop"], "cap": {"parent": 1}},
    "basket": {"base": "bought_together", "category": ["Shop"], "n": 4},
    "reorder": {"base": "buy_again"},
}
_EXPERIMENT = {
    "scenario": "shop_front",
    "arms": {
        "holdout": {"share": 50, "scenario": "shop_best_sellers"},
        "personal": {"share": 50, "scenario": "shop_front"},
    },
    "metric": {"type": "purchase", "measure": "value"},
}
_BUYS = 0.26, 0.4  # the share of visits that end in an order, by arm


class _Product(NamedTuple):
    item_id: str
    department: str
    price: float
    partner: str  # the id of what is bought with it


def load(transaction: Write, until: int) -> int:
    """Store the shop as it would be after some weeks of trade that end at `until`. Returns how many events it has."""
    described, products = _catalogue()
    items.upsert(transaction, described)
    for name, settings in _SCENARIOS.items():
        scenarios.put(transaction, name, dump_json(settings))
    started = until - _EXPERIMENT_DAYS * DAY
    experiment = experiments.start(transaction, "front-holdout", Definition.model_validate(_EXPERIMENT), started)
    trade = _Trade(products, experiment)
    for number in range(1, _SHOPPERS + 1):
        trade.add_shopper(f"shopper{number}", until)
    exposures.add(transaction, experiment.name, started, trade.exposures)
    results.add_lists(transaction, trade.lists)
    return events.add(transaction, sorted(trade.events, key=lambda event: event["timestamp"] or 0))


def _catalogue() -> tuple[list[Item], dict[str, _Product]]:
    described: list[Item] = []
    products = {}
    for department, (prices, variants) in _DEPARTMENTS.items():
        names = list(prices)
        for place, name in enumerate(names):
            for extra, variant in enumerate(variants):
                item_id, partner = (f"{variant}-{each}".lower() for each in (name, names[place ^ 1]))
                products[item_id] = product = _Product(item_id, department, prices[name] + extra / 2, partner)
                described.append({
                    "item_id": item_id,
                    "title": f"{variant} {name.lower()}",
                    "categories": ["Shop", department],
                    "attributes": {"price": product.price, "brand": _BRANDS[extra % 3], "parent": name.lower()},
                })  # fmt: skip
    return described, products


class _Trade:
    """Simulated visits: the lists that they were served, and the events that followed."""

    def __init__(self, products: dict[str, _Product], experiment: Experiment) -> None:
        self.events: list[Event] = []
        self.lists: Counter[tuple[ListOrigin, int]] = Counter()
        self.exposures: dict[str, exposures.Exposure] = {}
        self._products, self._experiment, self._random = products, experiment, random.Random(7)

    def add_shopper(self, user_id: str, until: int) -> None:
        department = self._random.choice(list(_DEPARTMENTS))
        liked = [each for each in self._products.values() if each.department == department]
        staple = None
        ages = self._random.sample(range(60 * _MINUTE, _DAYS * DAY), self._random.randint(1, 4))
        for age in sorted(ages, reverse=True):
            staple = self._visit(user_id, until - age, liked, staple) or staple

    def _visit(self, user_id: str, time: int, liked: list[_Product], staple: _Product | None) -> _Product | None:
        """Add one visit, and return what it bought if that will be bought again."""
        chance, arm, front = self._random.random, 1, ListOrigin("shop_front", "")
        if time >= self._experiment.started:
            arm = self._experiment.arm_of(user_id)
            self.exposures.setdefault(user_id, (time, arm))
            front = front._replace(experiment=self._experiment.name, arm=self._experiment.arm_names[arm])
        list_id = self._serve(front, time)
        [product] = self._random.choices(liked, [1 / rank for rank in range(2, len(liked) + 2)])
        if staple:
            reorder = self._serve(ListOrigin("reorder", ""), time)
            if chance() < 0.7:
                product, list_id = staple, reorder
        self._add(user_id, product, "view", time + _MINUTE, list_id)
        list_id = self._serve(ListOrigin("alternatives", ""), time)
        if chance() < 0.3:
            product = self._random.choice(liked)
            self._add(user_id, product, "view", time + 2 * _MINUTE, list_id)
        if chance() > _BUYS[arm]:
            return None
        self._order(user_id, product, time + 5 * _MINUTE)
        return product if product.department in _USED_UP else None

    def _order(self, user_id: str, product: _Product, time: int) -> None:
        lines: dict[_Product, str | None] = {product: None}
        list_id = self._serve(ListOrigin("basket", ""), time)
        if self._random.random() < 0.45:
            lines[self._products[product.partner]] = list_id
        order_id = f"A{10_000 + len(self.events)}"
        for line, line_list_id in lines.items():
            quantity = self._random.randint(2, 5) if line.department in _USED_UP else 1
            self._add(user_id, line, "purchase", time, line_list_id)
            self.events[-1] |= {"order_id": order_id, "weight": quantity, "value": quantity * line.price}
        if product.department not in _USED_UP and self._random.random() < 0.05:
            self._add(user_id, product, "return", time + 30 * _MINUTE, None)
            self.events[-1] |= {"order_id": order_id, "value": -product.price}

    def _serve(self, origin: ListOrigin, time: int) -> str:
        self.lists[origin, time // DAY] += 1
        return list_ids.new(origin)

    def _add(self, user_id: str, product: _Product, kind: str, time: int, list_id: str | None) -> None:
        event: Event = {"user_id": user_id, "item_id": product.item_id, "type": kind, "timestamp": time}
        self.events.append({**event, "list_id": list_id})
