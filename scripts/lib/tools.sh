# shellcheck shell=bash
# Sourced by the scripts: moves to the repository's root, and installs pinned Python tools under target/tools.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
TOOLS=$PWD/target/tools
UV_VERSION=0.14.0
CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}
[[ $CARGO_TARGET_DIR == /* ]] || CARGO_TARGET_DIR=$PWD/$CARGO_TARGET_DIR
export CARGO_TARGET_DIR PYTHONPATH=$PWD/scripts PYTHONDONTWRITEBYTECODE=1

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# keep_off_aws: for a script that has no reason to call AWS. Anything that tries finds a closed port.
keep_off_aws() {
  export AWS_ENDPOINT_URL=http://127.0.0.1:9 AWS_EC2_METADATA_DISABLED=true
  export AWS_ACCESS_KEY_ID=none AWS_SECRET_ACCESS_KEY=none AWS_DEFAULT_REGION=us-east-1
  unset AWS_PROFILE AWS_SESSION_TOKEN
}

# install_tools NAME: makes $TOOLS/NAME from scripts/requirements/NAME.txt, unless it is up to date.
install_tools() {
  local requirements=scripts/requirements/$1.txt environment=$TOOLS/$1
  cmp -s "$requirements" "$environment/requirements.txt" && return
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "Python 3.11 or later is needed"
  echo "Installing $requirements" >&2
  # uv, because pip takes minutes over the larger sets.
  local uv=$TOOLS/uv-$UV_VERSION
  [[ -x $uv/bin/uv ]] || python3 -m pip install --quiet --root-user-action ignore --target "$uv" "uv==$UV_VERSION"
  rm -rf "$environment"
  python3 -m venv --without-pip "$environment"
  # The system's certificates, so that a company's package mirror is trusted as it is by pip.
  "$uv/bin/uv" pip install --quiet --system-certs --python "$environment/bin/python" --requirement "$requirements"
  cp "$requirements" "$environment/requirements.txt"
}

# use_tools NAME: installs them, and puts them first on the PATH.
use_tools() {
  install_tools "$1"
  PATH=$TOOLS/$1/bin:$PATH
}

# install_node_packages FOLDER: those of its package-lock.json, unless they are up to date.
install_node_packages() {
  [[ $1/node_modules -nt $1/package-lock.json ]] || npm ci --prefix "$1" --no-audit --no-fund
}

# use_sam: the SAM CLI, cfn-lint and cargo-lambda, with no telemetry and no weekly look for a newer version.
use_sam() {
  use_tools sam
  export SAM_CLI_TELEMETRY=0 __SAM_CLI_APP_DIR=$TOOLS/sam
  echo "{\"lastVersionCheck\": $(date +%s)}" >"$__SAM_CLI_APP_DIR/metadata.json"
}
