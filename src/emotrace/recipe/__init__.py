"""Recipes: which stages run on which sensors."""
