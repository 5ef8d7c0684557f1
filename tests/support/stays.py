"""Addressing the stays of an order, and simulating elapsed days for them."""


def build_stay_path(order, index=0):
    """Return the path of the stay at `index` among the order's stays, which are by check-in."""
    stays = [line for line in order["lines"] if "check_in" in line]
    return f"/orders/{order['id']}/stays/{stays[index]['id']}"


def advance_stays(environment, days):
    """Simulate `days` elapsed days by subtracting them from the dates of bookings and orders."""
    for table in ("bookings", "stay_order_lines"):
        environment.execute_sql(
            f"UPDATE {table} SET check_in = check_in - {days}, check_out = check_out - {days}"
        )
    environment.execute_sql(f"""
        UPDATE stay_order_lines SET terms = jsonb_set(terms, '{{nights}}', (
            SELECT jsonb_agg(
                entry || jsonb_build_object('night', (entry ->> 'night')::date - {days})
            )
            FROM jsonb_array_elements(terms -> 'nights') AS entry
        ))
    """)
    # Uniqueness is checked row by row, so the nights first move to a range that no row is in.
    environment.execute_sql("UPDATE unit_nights SET night = night - 10000")
    environment.execute_sql(f"UPDATE unit_nights SET night = night + 10000 - {days}")
