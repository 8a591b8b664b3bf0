"""What a command puts out: results, filled tables, pictures, and messages."""
