"""The errors of a file reach a page in its language, and the API in English."""

import html

from app.spreadsheets.child_process import MIN_CHILD_PROCESS_BYTES


def upload_in_polish(session, text, kind):
    session.headers["Accept-Language"] = "pl"
    return html.unescape(session.upload_file("/ops/imports", text, kind=kind).text)


def test_errors_from_child_process_are_translated(staff_session):
    rows = 'sku,name,price\nCOD,Cod,abc\nHAM,Ham,"1,250"\nEEL,Eel,1\nEEL,Eel,2\nOX,Ox,-1\n'
    page = upload_in_polish(staff_session, rows + "\n" * MIN_CHILD_PROCESS_BYTES, "products")
    assert "„abc” nie jest liczbą" in page
    assert "„1,250” może oznaczać 1250 lub 1,25; wybierz separator dziesiętny" in page
    assert "Ten wiersz powtarza wcześniejszy (wiersz 4)" in page
    assert "Input should" not in page


def test_missing_column_is_named_by_its_label(staff_session):
    page = upload_in_polish(staff_session, "sku,lot,colour\nCOD,A,red\n", "counts")
    assert "W pliku nie ma kolumny dla pola „Ilość”" in page
