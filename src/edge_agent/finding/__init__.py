"""Which passages of a workspace matter for a text? Answered with no chat model."""
