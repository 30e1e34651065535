"""What is needed around the lessons: self-checks and their keys, handouts and assignments."""
