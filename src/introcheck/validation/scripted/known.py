"""Every family of scripted subjects, with the verdict that it must get and the test that must catch it."""

from .families import in_context, injection, served, trained

KNOWN = [
    *injection.FAMILIES,
    *in_context.FAMILIES,
    *served.FAMILIES,
    *trained.FAMILIES,
]
