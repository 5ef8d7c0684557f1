"""The payload of each event type. The field names are the public keys of an event's `data`.

A `Decimal` is a quantity, and is stored as a decimal string. An amount of money is a `str` that
`format_money` produced.
"""
