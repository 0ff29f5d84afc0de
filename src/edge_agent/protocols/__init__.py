"""How a conversation with a model is worded and read."""
