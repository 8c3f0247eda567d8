#!/bin/sh
# Print a Python for which the versions in requirements.txt have wheels, or say what is supported.
# The argument, if there is one, is the only Python that is tried.

supported="newsalpha needs CPython 3.11 to 3.14, on Linux (x86-64 or arm64, glibc 2.28 or later) or on a Mac with Apple silicon
(macOS 12 or later; 14 for the extra 'torch'). The extra 'vectors', and so 'make test', needs 3.13 or earlier.
Intel Macs are not supported, since numba has no wheels for them."

# Any Python can run this. It prints what it is, and fails unless it is supported.
probe='
import platform, sys, sysconfig
system, machine, (library, release) = platform.system(), platform.machine(), platform.libc_ver()
if system == "Darwin":
    library, release = "macOS", platform.mac_ver()[0]
print(" ".join([platform.python_implementation(), platform.python_version(), "on", system, machine, library, release]))
oldest = {("glibc", "x86_64"): [2, 28], ("glibc", "aarch64"): [2, 28], ("macOS", "arm64"): [12]}.get((library, machine))
has_wheels = oldest and [int(part) for part in release.split(".")] >= oldest
is_plain = platform.python_implementation() == "CPython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
is_in_range = [3, 11] <= [int(part) for part in platform.python_version_tuple()[:2]] <= [3, 14]
sys.exit(not (has_wheels and is_plain and is_in_range))
'

[ -n "${1:-}" ] || set -- python3 python3.13 python3.12 python3.11 python3.14
found="" without_vectors=""
for python in "$@"; do
    if description=$("$python" -c "$probe" 2>/dev/null); then
        case $description in
            *" 3.14."*) without_vectors=${without_vectors:-$python} ;;
            *) echo "$python"; exit ;;
        esac
    elif [ -n "$description" ]; then
        found="$found
  $python is $description"
    fi
done
[ -z "$without_vectors" ] || { echo "$without_vectors"; exit; }

echo "$supported
Found:${found:- no Python.}
Install one, as with 'uv python install 3.13' or 'brew install python@3.13', or name one: make PYTHON=/path/to/python" >&2
exit 1
