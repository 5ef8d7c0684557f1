"""Detecting writes to the database, and undoing them."""

from tests.support.environment import get_sorted_tables

# A rejected or repeated form writes its response and its input here.
IGNORED_TABLES = {"idempotency_keys"}


class DatabaseSnapshot:
    """A copy of every table, in temporary tables of the environment's connection."""

    def __init__(self, environment):
        self._environment = environment
        self._tables = {table.name: table for table in get_sorted_tables()}
        environment.execute_sql(
            "DROP SCHEMA IF EXISTS snapshot CASCADE; CREATE SCHEMA snapshot;"
            + "".join(f"CREATE TABLE snapshot.{name} AS TABLE {name};" for name in self._tables)
        )
        self._query = " UNION ALL ".join(
            f"SELECT '{name}', sum(xmin::text::bigint) FROM {name}"
            for name in self._tables.keys() - IGNORED_TABLES
        )
        self._checksums = self._fetch_checksums()
        self._written_tables = set()

    def find_new_writes(self):
        """Return the names of the tables that were written since the previous call."""
        previous_checksums, self._checksums = self._checksums, self._fetch_checksums()
        names = {name for name, _ in self._checksums - previous_checksums}
        self._written_tables |= names
        return names

    def restore_tables(self):
        """Undo the writes that `find_new_writes` has found."""
        if not self._written_tables:
            return
        # A replica checks no foreign key and runs no trigger.
        statements = ["SET LOCAL session_replication_role = replica"]
        for name in self._written_tables:
            columns = ", ".join(
                f'"{column.name}"' for column in self._tables[name].columns if not column.computed
            )
            statements += [
                f"DELETE FROM {name}",
                f"INSERT INTO {name} ({columns}) OVERRIDING SYSTEM VALUE "
                f"SELECT {columns} FROM snapshot.{name}",
            ]
        self._environment.execute_sql(";".join(statements))
        self._checksums, self._written_tables = self._fetch_checksums(), set()

    def close(self):
        self._environment.execute_sql("DROP SCHEMA snapshot CASCADE")

    def _fetch_checksums(self):
        return set(self._environment.connection.driver.execute(self._query, prepare=True))
