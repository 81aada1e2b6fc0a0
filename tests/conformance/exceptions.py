"""The tests that may pass directly and not through clmux: for each suite, a regular expression
for the start of their names, and the reason. docs/conformance.md lists the same."""

EXCEPTIONS = {
    "pyopencl": {
        r"test_wrapper\.test_\w*svm": "skips itself, as shared virtual memory is reported absent",
        r"test_wrapper\.test_spirv": "skips itself, as SPIR-V is reported absent",
    },
}
