"""A customer's details, saved through the API, the console and the import."""

import pytest

from tests.support.forms import FormClient

ADDRESS = {"street": "Długa 5", "postal_code": "00-238", "city": "Warszawa", "country": "PL"}
DETAILS = {
    "tax_id": "PL5260250274",
    "phone": "+48 22 555 01 00",
    "address": ADDRESS,
    "payment_terms_days": 14,
    "locale": "pl_PL",
}
DEFAULT_DETAILS = dict.fromkeys(DETAILS) | {"payment_terms_days": 0}


def get_details(environment, ref="bistro"):
    customer = environment.staff.get(f"/customers/{ref}")
    return {name: customer[name] for name in DETAILS}


def import_customers(environment, text, expected_status=200):
    return environment.staff.post(
        "/imports/customers", data=text.encode(), expected_status=expected_status
    )


def test_omitted_details_keep_their_values_and_null_clears_them(environment):
    environment.create_buyer()
    assert get_details(environment) == DEFAULT_DETAILS
    environment.create_buyer(**DETAILS)
    environment.create_buyer(vip=True)
    assert get_details(environment) == DETAILS
    assert environment.staff.get("/customers")["items"][0]["address"] == ADDRESS
    environment.create_buyer(**DEFAULT_DETAILS)
    assert get_details(environment) == DEFAULT_DETAILS
    assert environment.fetch_value("SELECT address IS NULL FROM customers")


def test_address_in_request_replaces_whole_address(environment):
    environment.create_buyer(address=ADDRESS)
    environment.create_buyer(address={"city": "Dublin"})
    assert get_details(environment)["address"] == dict.fromkeys(ADDRESS) | {"city": "Dublin"}


@pytest.mark.parametrize(
    ("locale", "expected"), [("de", "de"), ("pt-br", "pt_BR"), ("zh_CN", "zh_CN")]
)
def test_locale_is_normalized(environment, locale, expected):
    environment.create_buyer(locale=locale)
    assert get_details(environment)["locale"] == expected


@pytest.mark.parametrize(
    ("fields", "expected_field"),
    [
        ({"locale": "Polish"}, "locale"),
        ({"locale": "xx_YY"}, "locale"),
        ({"locale": "pl PL"}, "locale"),
        ({"payment_terms_days": -1}, "payment_terms_days"),
        ({"payment_terms_days": 366}, "payment_terms_days"),
        ({"payment_terms_days": True}, "payment_terms_days"),
        ({"payment_terms_days": None}, "payment_terms_days"),
        ({"address": {}}, "address"),
        ({"address": ADDRESS | {"zip": "1"}}, "address.zip"),
        ({"city": "Warszawa"}, "city"),
    ],
)
def test_invalid_detail_is_rejected(environment, fields, expected_field):
    problem = environment.staff.put("/customers/a", {"name": "A", **fields}, expected_status=422)
    assert [error["field"] for error in problem["errors"]] == [expected_field]


def test_import_reads_flat_address_columns_and_keeps_omitted_values(environment):
    import_customers(
        environment,
        "Ref;Name;VAT number;Phone;Street;Postcode;Town;Country;Payment terms days;Locale\n"
        "bistro;Bistro;PL5260250274;'+48 22 555 01 00;Długa 5;00-238;Warszawa;PL;14;pl-PL\n"
        "grill;Grill;;;;;;;;\n",
    )
    assert get_details(environment) == DETAILS
    assert get_details(environment, "grill") == DEFAULT_DETAILS
    import_customers(environment, "ref,name,street,city\nbistro,Bistro,Miodowa 1,\n")
    assert get_details(environment) == DETAILS | {"address": ADDRESS | {"street": "Miodowa 1"}}


@pytest.mark.parametrize("column", ["tax_id", "phone"])
def test_import_rejects_number_in_scientific_notation(environment, column):
    problem = import_customers(environment, f"ref,name,{column}\na,A,4.82256E+10\n", 422)
    assert problem["errors"][0]["field"] == f"row 2, column {column}"


def test_console_form_shows_saves_and_clears_details(environment):
    session = FormClient(environment.url, environment.invite_user())
    fields = {name: value for name, value in DETAILS.items() if name != "address"} | ADDRESS
    session.submit_form("/ops/customers", is_new="true", ref="bistro", name="Bistro", **fields)
    assert get_details(environment) == DETAILS
    page = session.get_page("/ops/customers/bistro").text
    for name, value in fields.items():
        assert f'name="{name}" value="{value}"' in page
    blank_fields = dict.fromkeys(fields, "")
    session.open_form("/ops/customers/bistro", "/ops/customers")(**blank_fields)
    assert get_details(environment) == DEFAULT_DETAILS
