"""Validation rules and their repairs."""
