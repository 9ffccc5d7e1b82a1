"""A model that is a sum of tables: what it predicts, and its effects, pairs and reasons."""
