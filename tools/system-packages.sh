#!/bin/sh
# Installs the system packages that building and running vkops need, and any named as arguments.
set -eu

wanted="g++ libvulkan-dev libvulkan1 libfmt-dev glslang-tools spirv-tools $*"
# A system Python needs Debian's packages for headers and venv; others (pyenv, conda) have their own.
"${PYTHON:-python3}" -c '
import ensurepip, os, sysconfig
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null ||
    wanted="$wanted python3 python3-dev python3-venv"
# Mesa drives AMD and Intel GPUs, and its lavapipe stands in where there is no GPU.
wanted="$wanted mesa-vulkan-drivers"

if ! command -v apt-get >/dev/null; then
    command -v glslangValidator >/dev/null && command -v c++ >/dev/null && exit 0
    echo "vkops needs Python 3.11 or later with its headers, a C++17 compiler, the Vulkan headers"
    echo "and loader, fmt, glslangValidator and a Vulkan driver. Install them, then run make again:"
    echo "  Fedora: sudo dnf install gcc-c++ python3-devel vulkan-loader-devel fmt-devel glslang mesa-vulkan-drivers"
    echo "  Arch:   sudo pacman -S gcc vulkan-headers vulkan-icd-loader fmt glslang vulkan-swrast"
    echo "  macOS:  brew install vulkan-headers vulkan-loader molten-vk fmt glslang"
    exit 1
fi

missing=""
for package in $wanted; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

sudo=""
[ "$(id -u)" = 0 ] || sudo=sudo
echo "Installing system packages with ${sudo:+sudo }apt-get:$missing"
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
