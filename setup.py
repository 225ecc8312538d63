"""Lets scrapyd's tools build an egg; setup.cfg holds the metadata."""

from setuptools import setup

if __name__ == "__main__":
    setup()
