"""Reviewing in the FiftyOne App.

The folder is the truth. An edit is merged into the frame's file before the browser hears that it
is saved, and the database is a checkout that can be thrown away. FiftyOne takes its settings from
the process it is imported in, so it runs in a process of its own: `session` starts it, and `app`
is its entry point.
"""
