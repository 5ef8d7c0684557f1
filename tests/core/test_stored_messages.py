"""Translating the English texts of rows and events."""

import pytest

from app.accounts.reasons import build_reason_parser
from app.core.languages import Language, current_language
from app.core.stored_messages import parse_message
from app.core.translation import translate_message


def translate_to_polish(message):
    with current_language.set(Language.POLISH):
        return translate_message(message).replace("\xa0", " ")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The total is 12000.50, not 3.00.", "Do zapłaty jest 12 000,50 €, a nie 3,00 €."),
        (
            "There is not enough of some lines. Unknown. Some lines are no longer sold.",
            (
                "Dla niektórych pozycji brakuje towaru. Unknown. "
                "Niektórych pozycji nie ma już w sprzedaży."
            ),
        ),
        (
            "Stripe refused the payment: Your card has expired.",
            "Stripe odrzucił płatność: Twoja karta straciła ważność.",
        ),
        (
            "The order is 2.5 short of 1.50: less is on hand.",
            "W zamówieniu brakuje 1.50 w ilości 2,5: na stanie jest mniej.",
        ),
        (
            "There is no delivery: the warehouse is closed on 2027-02-01.",
            "Nie ma dostawy: 1 lutego 2027 magazyn jest zamknięty.",
        ),
        ("The total is high, not low.", "The total is high, not low."),
        ("the night of 12 is taken", "the night of 12 is taken"),
        ("A {brace} to {another}; b", "A {brace} to {another}; b"),
    ],
)
def test_stored_text_is_translated(text, expected):
    assert parse_message(text) == text
    assert translate_to_polish(parse_message(text)) == expected


def test_typed_reason_is_not_translated(environment):
    environment.staff.post("/keys", {"role": "integration", "name": "erp"})
    parse_reason = build_reason_parser(environment.connection)
    for text in ("cancelled by phone", "Purchase order lost", "The cart has no lines."):
        assert translate_to_polish(parse_reason(text)) == text
    assert translate_to_polish(parse_reason("cancelled by erp")) == "anulowano (erp)"
    assert translate_to_polish(parse_reason("cancelled by guest")) == "anulowano (gość)"
