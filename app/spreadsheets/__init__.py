"""Imports and exports of CSV and XLSX files."""
