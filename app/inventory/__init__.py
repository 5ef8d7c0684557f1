"""Stock: its levels, holds, allocations, backorders, ledger and tuning."""
