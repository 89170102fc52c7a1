"""Reduce: combine neighbours in a tree, a tile at a time, until one item is left."""
