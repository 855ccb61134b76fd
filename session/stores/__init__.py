"""Event stores. One contract suite tests them all."""
