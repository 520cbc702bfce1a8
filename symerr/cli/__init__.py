"""The command and the REPL."""
