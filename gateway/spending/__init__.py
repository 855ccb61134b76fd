"""Caps on what the model may use."""

from gateway.spending.meter import Spending

__all__ = ["Spending"]
