"""Tests that run against real PostgreSQL, a real broker and real workers."""

import pytest

pytest.register_assert_rewrite("harness.fake_stripe", "tests.support")
