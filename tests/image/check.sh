#!/bin/sh
# Builds the Dockerfile's image with buildah, and runs main_job.py in it. It needs root, but no container runtime.
#
# With --stand-in, the base image is not pulled: mmdebstrap makes one from Debian 12, whose Python is also 3.11.
set -eu
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker # the other format has no health check

buildah() {
    command buildah --storage-driver vfs --root "$scratch/storage" --runroot "$scratch/run" "$@"
}

make_stand_in() {
    base=$(buildah from scratch)
    root=$(buildah mount "$base")
    mmdebstrap --variant=minbase --include=python3-venv,python-is-python3,passwd bookworm "$root"
    # So that pip reaches its index through the same proxy as this machine.
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
    printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >"$root/etc/pip.conf"
    buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
    buildah commit --quiet --rm "$base" "docker.io/library/$(awk '/^FROM/ { print $2; exit }' Dockerfile)"
}

if [ "${1:-}" = --stand-in ]; then make_stand_in; fi
buildah build --network host --tag nextpick .
container=$(buildah from --pull-never nextpick)
config=$(buildah inspect --type image nextpick)

# In a network of its own, where the image's port is free and nothing can be downloaded.
unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
    buildah --storage-driver vfs --root "$scratch/storage" --runroot "$scratch/run" run --network host \
    --volume "$PWD/tests/image:/check:ro" --env "IMAGE=$config" "$container" -- python /check/main_job.py
