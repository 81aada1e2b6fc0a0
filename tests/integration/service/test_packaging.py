"""What `cmake --install` gives an operator: units, manual pages and completion."""
import os
import re
import shlex
import shutil
import subprocess

import pytest

from harness import BIN_DIR, ROOT, run_clmuxd
from wire import DEADLINE


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, timeout=DEADLINE, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def flags_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", text, re.M))


def cli_commands():
    commands = re.findall(r"^  ([a-z]+) ", output(BIN_DIR / "clmux", "--help"), re.M)
    assert "metrics" in commands
    return commands


def render(document):
    return output(ROOT / "packaging/render", BIN_DIR, document)


@pytest.fixture(scope="module")
def units(tmp_path_factory):
    build, prefix = BIN_DIR.parent, tmp_path_factory.mktemp("a prefix")
    if not (shutil.which("systemd-analyze") and (build / "packaging/system").exists()):
        pytest.skip("needs systemd, and a build folder that was configured with libsystemd")
    for part in "daemon", "packaging":
        output("cmake", "--install", build / part, "--prefix", prefix)
    return prefix / "lib/systemd"


@pytest.mark.parametrize("scope", ["system", "user"])
def test_systemd_finds_no_fault_with_the_units(units, scope, tmp_path):
    service = units / scope / "clmux.service"
    said = output("systemd-analyze", f"--{scope}", "verify", "--man=no", service,
                  service.with_suffix(".socket"),
                  env={**os.environ, "XDG_RUNTIME_DIR": str(tmp_path)})
    assert "clmux" not in said
    program, *flags = shlex.split(re.search("^ExecStart=(.*)", service.read_text(), re.M)[1])
    assert program == str(units.parents[1] / "bin/clmuxd")
    assert {flag for flag in flags if flag.startswith("--")} <= flags_in(output(program, "--help"))
    allowed = re.findall("^SystemCallFilter=([^~].*)", service.read_text(), re.M)
    assert {"seccomp", "landlock_restrict_self"} <= set(" ".join(allowed).split())


@pytest.mark.parametrize("scope", ["system", "user"])
def test_the_units_are_hardened(units, scope, tmp_path):
    report = output("systemd-analyze", f"--{scope}", "security", "--offline=true",
                    units / scope / "clmux.service",
                    env={**os.environ, "XDG_RUNTIME_DIR": str(tmp_path)})
    assert float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1]) <= 2.5


@pytest.mark.parametrize("is_denied", [False, True])
def test_the_user_unit_is_relaxed_only_without_user_namespaces(units, is_denied, tmp_path):
    (tmp_path / "unshare").symlink_to(shutil.which("false" if is_denied else "true"))
    output(units / "user-generators/clmux-generator", tmp_path,
           env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    relaxed = "".join(path.read_text() for path in tmp_path.glob("clmux.service.d/*.conf"))

    def needing_a_namespace(text):
        return re.findall(r"^(Private\w+|Protect\w+|CapabilityBoundingSet)=", text, re.M)
    in_unit = needing_a_namespace((units / "user/clmux.service").read_text())
    assert "PrivateUsers" in in_unit
    assert needing_a_namespace(relaxed) == (in_unit if is_denied else [])


def test_sysusers_makes_the_user(units, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root can own the files that this makes")
    (tmp_path / "etc").mkdir()
    output("systemd-sysusers", f"--root={tmp_path}", units.parent / "sysusers.d/clmux.conf")
    groups = dict(re.findall(r"^(\w+):.*:(.*)", (tmp_path / "etc/group").read_text(), re.M))
    assert groups == {"clmux": "", "render": "clmux", "video": "clmux"}


def test_the_settings_page_is_current():
    page = render("settings.md")
    assert len(re.findall(r"^\| `", page, re.M)) == run_clmuxd("--help").stdout.count("(default: ")
    assert (ROOT / "docs/settings.md").read_text() == page, "see the comment at the top of the page"


def test_the_manual_pages_have_every_command_and_flag():
    def flags_of(page):
        return {flag.replace("\\", "") for flag in re.findall(r"\\-\\-[a-z\\-]+[a-z]",
                                                              page.replace(r"\fR", ""))}
    assert flags_of(render("clmuxd.8")) >= flags_in(run_clmuxd("--help").stdout)
    page = render("clmux.1")
    assert re.findall(r'^\.SS "clmux (\w+)', page, re.M) == cli_commands()
    for command in cli_commands():
        assert flags_of(page) >= flags_in(output(BIN_DIR / "clmux", command, "--help"))


def complete(line):
    script = '''. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        "_${1##*/}" "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'''
    program, *words = line.split(" ")
    return output("bash", "-c", script, "bash", ROOT / "packaging/completion.bash",
                  BIN_DIR / program, *words).split()


def test_completion():
    assert complete("clmux ") == cli_commands()
    assert complete("clmux --socket x me") == ["metrics"]
    assert complete("clmux exec --priority h") == complete("clmux priority 12 h") == ["high"]
    assert complete("clmux demo --p") == ["--processes"]
    assert complete("clmux status --p") == complete("clmux run ") == []
    assert set(complete("clmuxd --")) == flags_in(run_clmuxd("--help").stdout)
    assert complete("clmuxd --log-level d") == ["debug"]
