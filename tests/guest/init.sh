#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: runs /script.sh in /results, hands that folder to the host, and powers
# off. tests/lib/guest.js builds the file system around it.
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /proc /sys /dev /tmp /host /outbox /results
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ip link set lo up

load_modules virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci \
    netfs fscache 9pnet 9pnet_virtio 9p

over_9p=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$over_9p" outbox /outbox
if grep -qs host /sys/bus/virtio/devices/*/mount_tag; then
    mount -t 9p -o "$over_9p,ro,cache=loose" host /host
    for name in etc lib lib64 opt usr var; do ln -s "/host/$name" "/$name"; done
fi

(cd /results && sh -e /script.sh)
echo $? >/results/status
cp -r /results/. /outbox
poweroff -f
