"""Running an installation: health checks, metrics, the audit, data retention and migrations."""
