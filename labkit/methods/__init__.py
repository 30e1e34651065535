"""What the lessons teach, a file for each method. Each works on any kind of model."""
