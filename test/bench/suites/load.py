"""Loading"""

from records import load_calls
from suite import Suite


def run(suite: Suite) -> None:
    suite.record("COPY", *load_calls())
