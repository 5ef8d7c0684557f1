"""Unaffected work beside a fault, each compared with a control in the same run."""
