"""The worker's second process, which speaks the protocol and keeps the deadlines. It runs none of the user's code.

Its state is under one lock, `Supervisor.changed`, which no thread holds while it waits for the network or the host.
"""
