"""What the methods return: how each result prints, and what it draws."""
