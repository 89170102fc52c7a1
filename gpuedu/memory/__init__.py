"""Struct layouts, ABIs, strides and promotion: what the bytes of an array mean."""
