"""The config's controllers in their order, so that of two new entries for one controller the first is polled."""

import threading
from collections.abc import Mapping

from store.ingest.controller_ids import Marks


class Roster:
    """Safe to share between threads."""

    def __init__(self, products: Mapping[str, str]) -> None:
        """`products` gives each controller's type, by name."""
        self._products = products
        self._marks: dict[str, Marks | None] = {}
        self._announced = threading.Condition()

    def has_others_like(self, name: str) -> bool:
        return any(product == self._products[name] for other, product in self._products.items() if other != name)

    def announce(self, name: str, marks: Marks | None) -> None:
        """Tell what an entry has turned out to be: None if that is not known, or if the store knows it already."""
        with self._announced:
            self._marks[name] = marks or self._marks.get(name)
            self._announced.notify_all()

    def earlier_entry(self, name: str, marks: Marks) -> str | None:
        """Return the first entry before this one that is the same controller. Waits until those have announced."""
        names = list(self._products)
        earlier = [other for other in names[: names.index(name)] if self._products[other] == self._products[name]]
        with self._announced:
            self._announced.wait_for(lambda: all(other in self._marks for other in earlier))
            for other in earlier:
                if (other_marks := self._marks[other]) and marks.duplicates(other_marks):
                    return other
        return None
