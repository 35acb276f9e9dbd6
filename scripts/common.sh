# What the test scripts share. They source it from the root of the checkout.

# PoCL 3.1 can abort when two specialisations of one kernel overlap, as they do when tests run side by side. See
# docs/devices.md.
export POCL_WORK_GROUP_SPECIALIZATION=0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
target=${CARGO_TARGET_DIR:-$PWD/target}

# Puts a virtual environment with these packages first on the path. It is kept between runs.
use_python() {
    [ -x "$target/python/bin/pip" ] || python3 -m venv "$target/python"
    PATH=$target/python/bin:$PATH
    pip install --quiet --disable-pip-version-check "$@"
}
