# What the test scripts share. They source it from the root of the checkout.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
target=${CARGO_TARGET_DIR:-$PWD/target}

# Puts a virtual environment with these packages first on the path. It is kept between runs.
use_python() {
    [ -x "$target/python/bin/pip" ] || python3 -m venv "$target/python"
    PATH=$target/python/bin:$PATH
    pip install --quiet --disable-pip-version-check "$@"
}
