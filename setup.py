"""Lets scrapyd's tools build an egg; setup.cfg holds the metadata."""

from setuptools import setup

if __name__ == "__main__":
    # This file lies in the package's folder, and setuptools leaves it out of a wheel only if it is named.
    setup(script_name="setup.py")
