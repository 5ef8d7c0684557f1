"""Invitations and role changes, on the command line and in the console."""

import pytest
from click.testing import CliRunner

from app.cli.main import main
from tests.support.forms import FormClient

BUYER_EMAIL = "bistro@example.com"


@pytest.fixture
def buyer_session(environment):
    environment.create_buyer()
    environment.create_buyer("grill")
    return FormClient(environment.url, environment.invite_user("bistro"))


@pytest.fixture
def staff_session(environment):
    return FormClient(environment.url, environment.invite_user())


def run_command(command):
    return CliRunner().invoke(main, command.split())


def get_role(environment, email=BUYER_EMAIL):
    (row,) = environment.fetch_rows(
        "SELECT role, ref FROM users LEFT JOIN customers ON customers.id = customer_id "
        "WHERE users.email = %(email)s",
        email=email,
    )
    return row


def get_user_path(environment, email=BUYER_EMAIL):
    user_id = environment.fetch_value("SELECT id FROM users WHERE email = %(email)s", email=email)
    return f"/ops/users/{user_id}"


def is_signed_in(session):
    return "/sign-in" not in session.get_page("/account").url


@pytest.mark.parametrize("options", ["", "--customer bistro"])
def test_inviting_existing_buyer_only_prints_link(environment, buyer_session, options):
    link = run_command(f"invite Bistro@Example.com {options}").stdout.strip()
    assert get_role(environment) == ("buyer", "bistro")
    assert buyer_session.get_page("/ops/customers").status_code == 403
    assert is_signed_in(FormClient(environment.url, link))


def test_inviting_new_user_infers_role_from_customer(environment, buyer_session):
    run_command("invite a@example.com")
    run_command("invite b@example.com --customer grill")
    assert get_role(environment, "a@example.com") == ("staff", None)
    assert get_role(environment, "b@example.com") == ("buyer", "grill")


def test_commands_invite_a_picker_and_change_their_role(environment):
    run_command("invite a@example.com --role picker")
    assert get_role(environment, "a@example.com") == ("picker", None)
    assert "already a picker" in run_command("invite a@example.com --role staff").stderr
    assert "now staff" in run_command("users set-role a@example.com --role staff").stdout
    assert "now a picker" in run_command("users set-role a@example.com --role picker").stdout


@pytest.mark.parametrize(
    ("email", "reason"),
    [(BUYER_EMAIL, "is already a buyer for bistro"), ("staff@example.com", "is already staff")],
)
def test_invite_command_refuses_other_customer(
    environment, buyer_session, staff_session, email, reason
):
    initial_role = get_role(environment, email)
    result = run_command(f"invite {email} --customer grill")
    assert (result.exit_code, result.stdout) == (1, "")
    assert reason in result.stderr
    assert get_role(environment, email) == initial_role


@pytest.mark.parametrize(("role", "customer"), [("staff", ""), ("buyer", "grill")])
def test_console_invitation_refuses_other_role_or_customer(
    environment, buyer_session, staff_session, role, customer
):
    flash = staff_session.submit_and_read_flash(
        "/ops/users", email=BUYER_EMAIL, role=role, customer=customer
    )
    assert flash.startswith("error")
    assert "is already a buyer for bistro" in flash
    assert get_role(environment) == ("buyer", "bistro")


def test_password_link_button_does_not_restore_removed_user(
    environment, buyer_session, staff_session
):
    path = get_user_path(environment)
    assert "/password/" in staff_session.submit_and_read_flash(f"{path}/password-link")
    staff_session.submit_form(f"{path}/remove")
    assert "no such user" in staff_session.submit_and_read_flash(f"{path}/password-link")


def test_set_role_command_ends_sessions_and_records_event(
    environment, buyer_session, staff_session
):
    assert run_command(f"users set-role {BUYER_EMAIL} --role staff").exit_code == 0
    assert get_role(environment) == ("staff", None)
    assert not is_signed_in(buyer_session)
    assert staff_session.get_page("/ops", allow_redirects=False).status_code == 200
    (event,) = environment.get_events("user.role_changed")
    expected = {"role": "staff", "customer": None}
    expected |= {"previous_role": "buyer", "previous_customer": "bistro"}
    assert expected.items() <= event.items()


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (f"{BUYER_EMAIL} --role buyer --customer bistro", 0, "Nothing changed"),
        (f"{BUYER_EMAIL} --role buyer", 1, "requires a customer"),
        (f"{BUYER_EMAIL} --role staff --customer bistro", 1, "takes none"),
        (f"{BUYER_EMAIL} --role buyer --customer other", 1, "unknown customer"),
        ("other@example.com --role staff", 1, "no such user"),
    ],
)
def test_invalid_or_redundant_role_change_has_no_effect(
    environment, buyer_session, arguments, exit_code, message
):
    result = run_command(f"users set-role {arguments}")
    assert result.exit_code == exit_code
    assert message in result.output
    assert is_signed_in(buyer_session)
    assert environment.get_events("user.role_changed") == []


def test_console_moves_buyer_to_other_customer(environment, buyer_session, staff_session):
    path = f"{get_user_path(environment)}/role"
    assert 'name="customer" value="bistro"' in staff_session.get_page(path).text
    staff_session.open_form(path, path)(customer="grill")
    assert get_role(environment) == ("buyer", "grill")
    assert not is_signed_in(buyer_session)
    assert environment.get_events("user.role_changed")[0]["by"] == "staff@example.com"


def test_staff_cannot_change_own_role(environment, buyer_session, staff_session):
    path = f"{get_user_path(environment, 'staff@example.com')}/role"
    flash = staff_session.submit_and_read_flash(path, role="buyer", customer="grill")
    assert "your own role" in flash
    assert get_role(environment, "staff@example.com") == ("staff", None)
