"""Scoring a recipe or a model on subjects that it has not seen."""
