from support.workspaces import call, own_home, root  # noqa: F401
