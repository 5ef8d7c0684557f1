"""Fixed one-minute windows in PostgreSQL, for rate limits that Redis cannot count."""

from hashlib import sha256

from app.core.db.base import db
from app.core.db.connection import open_connection

# Each new window deletes this many expired ones at most, so the table cannot keep growing.
_MAX_DELETED_ROWS = 100


def increment_counter(key: str) -> int:
    """Count one request for `key`, and return the number of requests in its current window.

    It uses the pool for reports, because the caller holds a connection of the other pool, and a
    rollback of the caller's transaction must not undo the count.
    """
    key_digest = sha256(key.encode(errors="surrogatepass")).digest()
    upsert = t"""
        INSERT INTO rate_limit_counters AS counter (key_digest, request_count, expires_at)
        VALUES ({key_digest}, 1, now() + interval '1 minute')
        ON CONFLICT (key_digest) DO UPDATE SET
            request_count = CASE WHEN counter.expires_at > now()
                THEN counter.request_count + 1 ELSE 1 END,
            expires_at = CASE WHEN counter.expires_at > now()
                THEN counter.expires_at ELSE excluded.expires_at END
        RETURNING request_count
    """
    delete_expired = t"""
        DELETE FROM rate_limit_counters WHERE key_digest IN (
            SELECT key_digest FROM rate_limit_counters WHERE expires_at < now()
            LIMIT {_MAX_DELETED_ROWS:l} FOR UPDATE SKIP LOCKED
        )
    """
    with open_connection(db.engine) as connection:
        request_count = connection.fetch_scalar(int, upsert)
        if request_count == 1:
            connection.execute(delete_expired)
    return request_count
