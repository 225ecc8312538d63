"""Conditions for a crawl's process, to give as its `prepare` with `functools.partial`."""

import os
import sys


def set_variable(name, value):
    os.environ[name] = value


def hide_module(name):
    sys.modules[name] = None


def unset_variable(name):
    del os.environ[name]
