/* The current thread's open files, and their paths as its process sees them. */
#pragma once

#include "bpf/lib/loops.h"
#include <linux/magic.h>
#include <linux/stat.h>

#include "bpf/lib/kernel.h"
#include "bpf/lib/path_flags.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
    unsigned long s_magic;
    __u32 s_dev;
};

struct qstr {
    const unsigned char *name;
};

struct hlist_bl_node {
    struct hlist_bl_node **pprev;
};

struct dentry {
    struct hlist_bl_node d_hash;
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct fs_struct {
    struct path root, pwd;
};

struct task_struct___files {
    struct fs_struct *fs;
};

struct vm_area_struct {
    struct file *vm_file;
};

#pragma clang attribute pop

enum {
    MAX_NAME_SIZE = 256,
    MAX_PATH_STEPS = 256,
};

/* The kernel's struct path, in a layout of our own. */
struct place {
    struct vfsmount *mount;
    struct dentry *dentry;
};

static __always_inline struct place place_at(const struct path *path)
{
    return (struct place){BPF_CORE_READ(path, mnt), BPF_CORE_READ(path, dentry)};
}

static __always_inline struct task_struct___files *current_task(void)
{
    return (void *)bpf_get_current_task();
}

static __always_inline struct fs_struct *current_folders(void)
{
    struct task_struct___files *task = current_task();
    return BPF_CORE_READ(task, fs);
}

/* A file, folder or disk. Newer kernels give an eventfd and its like the mode of a file. */
static __always_inline bool is_real(const struct inode *inode)
{
    unsigned mode = BPF_CORE_READ(inode, i_mode);
    return (S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode)) &&
           BPF_CORE_READ(inode, i_sb, s_magic) != ANON_INODE_FS_MAGIC;
}

/* In a map, where the verifier does not follow its values round the loop. */
struct path_walk {
    struct place at, root;
};

struct path_loop {
    struct path_walk *walk;
    struct ring_text *text;
};

static long step_to_root(LOOP_STEP(struct path_loop *loop))
{
    if (*index >= MAX_PATH_STEPS)
        return 1;
    struct place *at = &loop->walk->at;
    struct ring_event *event = &loop->text->event;
    struct dentry *dentry = at->dentry;
    struct vfsmount *inner = at->mount;
    struct mount *mount = (void *)inner - bpf_core_field_offset(struct mount, mnt);
    bool is_top = dentry == BPF_CORE_READ(inner, mnt_root);
    struct mount *outer = is_top ? BPF_CORE_READ(mount, mnt_parent) : NULL;
    if (outer == mount || (dentry == loop->walk->root.dentry && inner == loop->walk->root.mount)) {
        event->trace.value &= ~PATH_LACKS_START;
        return 1;
    }
    if (is_top) {
        at->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        at->mount = (void *)outer + bpf_core_field_offset(struct mount, mnt);
        return 0;
    }
    __u64 used = event->trace.text_size;
    barrier_var(used);
    if (used > MAX_RING_TEXT - MAX_NAME_SIZE)
        return 1;
    long size = bpf_probe_read_kernel_str(loop->text->bytes + used, MAX_NAME_SIZE,
                                          BPF_CORE_READ(dentry, d_name.name));
    if (size <= 0)
        return 1;
    event->trace.text_size += size;
    at->dentry = BPF_CORE_READ(dentry, d_parent);
    return at->dentry == dentry; /* in no folder, as a memfd */
}

/* Appends the names from `walk->at` up to the process's root, and sets the flags. */
static __noinline void append_path(struct ring_text *text, struct path_walk *walk)
{
    struct dentry *dentry = walk->at.dentry;
    walk->root = place_at(&current_folders()->root);
    text->event.trace.value |= PATH_IS_WALKED | PATH_LACKS_START;
    if (!BPF_CORE_READ(dentry, d_hash.pprev) && BPF_CORE_READ(dentry, d_parent) != dentry)
        text->event.trace.value |= PATH_IS_DELETED;
    LOOP(step_to_root, &(struct path_loop){walk, text});
}
