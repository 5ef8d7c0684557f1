"""The audit that follows each test, as one prepared statement."""

from functools import cache
from string.templatelib import Template

import psycopg
from babel.numbers import get_currency_precision
from psycopg import sql

from app.operations.audit.runner import CHECKS, run_audit

_SESSION_SETTINGS = "SET timezone = 'UTC'; SET statement_timeout = '1s'"


@cache
def build_violation_query(currency):
    """Build a query that returns whether any of the audit's checks finds a row."""
    decimal_places = get_currency_precision(currency)
    queries = [
        check if isinstance(check, Template) else check(decimal_places) for check in CHECKS.values()
    ]
    return "SELECT " + " OR ".join(f"EXISTS ({sql.as_string(query)})" for query in queries)


class PreparedAudit:
    """Run the audit's checks on a connection to `database_url` that keeps their plan.

    On a test's few rows, planning the checks costs several times as much as executing them.
    """

    def __init__(self, database_url):
        self._database_url, self._connection = database_url, None

    def get_findings(self):
        """Return what `run_audit` returns. Call it only if the prepared statement cannot pass."""
        try:
            if not self._has_violation():
                return []
        except psycopg.OperationalError:
            # The test ended this session, or it wrote too many rows for the cached plan.
            self.close()
        return run_audit()

    def close(self):
        if self._connection:
            self._connection.close()
        self._connection = None

    def _has_violation(self):
        if not self._connection:
            self._connection = psycopg.connect(self._database_url, autocommit=True)
            self._connection.execute(_SESSION_SETTINGS)
        (currency,) = self._connection.execute("SELECT currency FROM installation").fetchone()
        return self._connection.execute(build_violation_query(currency), prepare=True).fetchone()[0]
