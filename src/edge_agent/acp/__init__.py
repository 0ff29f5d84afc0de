"""The Agent Client Protocol, by which an editor uses the agent. docs/editors.md describes it."""
