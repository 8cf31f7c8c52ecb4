"""What a model has learned, as tables and plots."""
