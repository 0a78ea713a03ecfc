"""Which folder may use which, as docs/architecture.md has it, judged by the #include lines."""

import collections
import re

import pytest
from helpers import ROOT

SOURCES = ROOT / "src"

# Use is transitive: a folder may also use whatever these may.
MAY_USE = {
    "base": [],
    "artifact": ["base"],
    "runtime": ["artifact"],
    "camera": ["runtime"],
    "compiler": ["artifact"],
    "io": ["base"],
    "openpilot": ["camera", "compiler", "io"],
    "tank": ["artifact"],
    "tools": ["openpilot", "tank"],
    "cli": ["tools"],
    "capi": ["tools"],
}

# What libcamber_runtime.so is made of, which must need nothing else.
RUNTIME_LIBRARY = ("base/", "artifact/", "runtime/", "camera/", "openpilot/model/", "openpilot/step/", "capi/")


def usable_by(folder):
    return {folder}.union(*map(usable_by, MAY_USE[folder]))


def includes_under(folder):
    """Each file and a header under src/ that it includes, however it spells that, both relative to src/."""
    for file in sorted((SOURCES / folder).rglob("*")):
        if file.suffix not in (".h", ".cpp"):
            continue
        for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)[">]', file.read_text(), re.MULTILINE):
            for header in (file.parent / name, SOURCES / name):
                if header.is_file():
                    yield str(file.relative_to(SOURCES)), str(header.resolve().relative_to(SOURCES))


def test_the_table_has_every_folder():
    assert {folder.name for folder in SOURCES.iterdir() if folder.is_dir()} == set(MAY_USE)


@pytest.mark.parametrize("folder", MAY_USE)
def test_a_folder_uses_only_what_it_may(folder):
    includes = list(includes_under(folder))
    assert includes
    assert [(file, header) for file, header in includes if header.split("/")[0] not in usable_by(folder)] == []


def test_the_runtime_library_uses_only_its_own_parts():
    includes = [each for folder in RUNTIME_LIBRARY for each in includes_under(folder)]
    assert [(file, header) for file, header in includes if not header.startswith(RUNTIME_LIBRARY)] == []


def private_names(source):
    """The functions, types and constants that a source defines in its unnamed namespaces."""
    text = "".join(re.findall(r"^namespace \{\n(.*?)^\}  // namespace\n", source.read_text(), re.DOTALL | re.MULTILINE))
    types = re.findall(r"^(?:struct|class|enum class|concept) (\w+) [{:=]", text, re.MULTILINE)
    values = re.findall(
        r"^(?!template|static_assert|using|namespace)\w[^(=\n]*?[ *&](\w+)(?:\(| =)", text, re.MULTILINE
    )
    return {*types, *values}


def test_a_folder_uses_each_private_name_once():
    """A folder is one translation unit, where two private functions of one name would quietly overload each other."""
    owners = collections.defaultdict(list)
    for source in sorted([*SOURCES.rglob("*.cpp"), *(ROOT / "python").rglob("*.cpp")]):
        for name in private_names(source):
            owners[source.parent.relative_to(ROOT), name].append(source.name)
    assert len(owners) > 1000
    assert {key: files for key, files in owners.items() if len(files) > 1} == {}


# What only Linux or only macOS has, or what differs between them.
PARTICULAR = re.compile(
    r"""__linux__ | __APPLE__ | __GLIBC__ | CAMBER_LINUX_FORM | sys\.platform
    | <(linux/|asm/|mach|libkern/|sys/(auxv|epoll|eventfd|prctl|sendfile|syscall|sysctl)|elf\.h|link\.h|malloc\.h)
    | \b(syscall|memfd_create|pipe2|dup3|accept4|renameat2|getauxval|prctl|sendfile|copy_file_range|statx|ppoll)\(
    | \b(sched_\w+affinity|madvise|mremap|posix_fadvise|\w*fallocate|sync_file_range|fdatasync|getrusage)\(
    | (?<!os\.)\b(fsync\(|environ\b|dl_iterate_phdr\() | \bpthread_\w+_np\b | \bst_[acm]tim(espec)?\b
    | \b(O_TMPFILE|O_PATH|O_DIRECT|SOCK_CLOEXEC|MAP_(NORESERVE|POPULATE|HUGETLB|JIT)|F_SETPIPE_SZ|F_OFD_\w+)\b
    | "/proc\b | "lib[\w{}-]+\.(so|dylib)\b""",
    re.VERBOSE,
)


def test_only_the_os_layer_knows_an_operating_system():
    files = [
        file for root in (SOURCES, ROOT / "python") for file in root.rglob("*") if file.suffix in (".h", ".cpp", ".py")
    ]
    uses = {(str(file.relative_to(ROOT)), use[0]) for file in files for use in PARTICULAR.finditer(file.read_text())}
    inside = {use for use in uses if use[0].startswith(("src/base/os/", "python/camber/_os.py"))}
    assert {"memfd_create(", "O_TMPFILE", "<linux/", '"/proc', "sched_getaffinity("} <= {text for _, text in inside}
    assert uses - inside == set()
