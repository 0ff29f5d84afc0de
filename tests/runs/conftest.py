from support.workspaces import own_home, root  # noqa: F401
