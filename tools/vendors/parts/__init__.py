"""The parts of `make vendors`. Every module here is one, and has two names.

TARGETS   the names of what it checks, each of which can be asked for alone
run       checks the targets that it is given, and returns a line for each failure
"""
