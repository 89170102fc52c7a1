"""Views of struct layouts, strides, promotion and launch budgets."""
