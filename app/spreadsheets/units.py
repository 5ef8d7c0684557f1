"""Comparing the names of units as people write them."""

_SPELLINGS = (
    "piece pc pcs each ea unit item x szt sztuk sztuka sztuki",
    "kg kilo kilogram kilogramme",
    "g gr gram gramme",
    "l ltr litre liter litr",
    "ml millilitre milliliter",
    "m metre meter metr",
    "lb pound",
    "box boxes",
    "bunch bunches",
    "loaf loaves",
    "case cs",
)
_UNIT_BY_SPELLING = {word: words.split()[0] for words in _SPELLINGS for word in words.split()}


def normalize_unit(name: str) -> str:
    """Return the same key for all spellings of a unit, such as `KG`, `kg.` and `kilos`."""
    key = name.casefold().rstrip(". ")
    singular = key if key in _UNIT_BY_SPELLING else key.removesuffix("s")
    return _UNIT_BY_SPELLING.get(singular, singular)
