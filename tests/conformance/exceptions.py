"""The tests that may pass directly and not through clmux: for each suite, a regular expression
for the start of their names, and the reason. docs/conformance.md lists the same."""

EXCEPTIONS = {
}
