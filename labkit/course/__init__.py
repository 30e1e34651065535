"""What a student needs around the lessons: the self-checks and their keys."""
