"""Linear SVMs, solved with the weight vector at hand and no kernel matrix."""
