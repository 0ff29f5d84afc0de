"""From settings to an agent: what every interface shares."""
