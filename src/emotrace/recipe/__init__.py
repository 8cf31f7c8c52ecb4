"""Recipes: which stages run on which sensors."""

from emotrace.recipe.choice import StageChoice
from emotrace.recipe.recipe import Channel, Recipe

__all__ = ["Channel", "Recipe", "StageChoice"]
