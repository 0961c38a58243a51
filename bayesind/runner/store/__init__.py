"""What a run folder holds, and how it is written without losing anything."""
