"""A project is a list of files and languages. Each command on it does for each file what it would do for one."""
