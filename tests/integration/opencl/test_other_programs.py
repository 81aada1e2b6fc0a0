"""Programs that know nothing of clmux. tests/conformance runs whole suites of them."""
import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.about_other_tools


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture
def on_device(device):
    return ["--device", str(device["index"])]


@needs("clblast_test_xaxpy")
def test_clblast_agrees_with_the_reference_blas(programs, daemon, device, on_device):
    text, commands = programs.count(daemon, "clblast_test_xaxpy", options=on_device)
    passed, failed = (sum(map(int, re.findall(rf"(\d+) test\(s\) {kind}", text)))
                      for kind in ("passed", "failed"))
    # There are 36 cases for each real and each complex type.
    assert failed == 0 and passed >= (4 if device["fp64"] else 2) * 36, text
    assert commands["dispatch"] >= passed


@needs("ffmpeg")
def test_an_ffmpeg_filter_matches_its_twin_on_the_cpu(programs, daemon, device, on_device):
    if not device["images"]:
        pytest.skip("needs images")
    frames, planes = 3, 3

    def ffmpeg(filters, *options):
        return ["ffmpeg", "-v", "error", *options, "-f", "lavfi", "-i", "testsrc2=size=322x182",
                "-frames", str(frames), "-vf", f"format=yuv420p,{filters}", "-f", "framemd5", "-"]

    expected = subprocess.check_output(ffmpeg("transpose=1"), stdin=subprocess.DEVNULL, text=True)
    text, commands = programs.count(
        daemon, *ffmpeg("hwupload,transpose_opencl=1,hwdownload,format=yuv420p",
                        "-init_hw_device", "opencl=o:0.0", "-filter_hw_device", "o"),
        options=on_device)
    assert len(re.findall("^0,", expected, re.M)) == frames
    assert text == expected
    assert commands["dispatch"] >= frames * planes
