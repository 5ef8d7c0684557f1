"""Database access. There are two paths, each with its own connection pool.

`connection` runs transactions and key lookups: SQL template strings on psycopg, planned once and
by index. `reports` runs lists and whole-table work with the planner's default settings.
"""
