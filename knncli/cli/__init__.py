"""The command line: one file a command, on shared options, inputs, outputs and messages.

Commands import what they need when they run, so that `--help` does not wait for pandas.
"""
