"""Quick, approximate looks at the rows, with bounds on what they get wrong. Start at `screens`."""
