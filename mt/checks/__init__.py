"""What can be seen of a translation by comparing it with its source, without knowing either language."""
