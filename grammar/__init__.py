"""The Lark grammars of symerr, installed as the package symerr_grammar."""
