// Opens a shared object and finds its networks: the exported objects named *_info that have the
// size of some version of nn_info. The loader gets a private copy, since it would otherwise hand
// back an older build that is still open under the same path.
#include "nn_runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

struct nnrt_library {
    int copy; // stays open, so that no other library gets its name in /proc
    const char *image;
    size_t size;
    void *handle;
    const struct nn_info **networks;
    size_t count;
};

// Each step gives NULL, or the reason why it failed.

static const char *const NOT_SHARED = "it is not a whole shared object for this kind of machine";

// `count` items of the image, or NULL if they are not all there.
static const void *slice(const nnrt_library *library, size_t offset, size_t count, size_t size) {
    bool whole = offset <= library->size && count <= (library->size - offset) / size;
    return whole && (size == 1 || offset % sizeof(size_t) == 0) ? library->image + offset : NULL;
}

typedef struct {
    const ElfW(Sym) * symbols;
    size_t count;
    const char *names;
    size_t name_bytes;
} SymbolTable;

static const char *find_symbols(const nnrt_library *library, SymbolTable *table) {
    const ElfW(Ehdr) *header = (const void *)library->image;
    const ElfW(Shdr) *sections = slice(library, header->e_shoff, header->e_shnum, sizeof *sections);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_DYN || !sections)
        return NOT_SHARED;
    for (size_t i = 0; i < header->e_shnum; i++) {
        if (sections[i].sh_type != SHT_DYNSYM || sections[i].sh_link >= header->e_shnum)
            continue;
        const ElfW(Shdr) *names = &sections[sections[i].sh_link];
        table->count = sections[i].sh_size / sizeof *table->symbols;
        table->symbols =
            slice(library, sections[i].sh_offset, table->count, sizeof *table->symbols);
        table->name_bytes = names->sh_size;
        table->names = slice(library, names->sh_offset, names->sh_size, 1);
    }
    bool whole = table->symbols && table->names && table->name_bytes > 0 &&
                 table->names[table->name_bytes - 1] == '\0';
    return whole ? NULL : NOT_SHARED;
}

// The version of nn_info that has this size, or 0.
static uint32_t version_of_size(size_t size) {
    if (size == offsetof(struct nn_info, approximation_standing))
        return 1;
    return size == sizeof(struct nn_info) ? NN_ABI_VERSION : 0;
}

// The symbol's name if it is a network's, or else NULL.
static const char *network_symbol(const SymbolTable *table, const ElfW(Sym) * symbol) {
    if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || symbol->st_shndx == SHN_UNDEF ||
        !version_of_size(symbol->st_size) || symbol->st_name >= table->name_bytes)
        return NULL;
    const char *name = table->names + symbol->st_name, *suffix = strrchr(name, '_');
    return suffix && strcmp(suffix, "_info") == 0 ? name : NULL;
}

static const char *add_network(nnrt_library *library, const char *symbol, size_t size) {
    if (!library->handle) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", library->copy);
        library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    const struct nn_info *info = library->handle ? dlsym(library->handle, symbol) : NULL;
    if (!info)
        return dlerror();
    if (info->abi_version != version_of_size(size))
        return "another version of nnc built it; build it again";
    library->networks[library->count++] = info;
    return NULL;
}

static int compare_names(const void *a, const void *b) {
    const struct nn_info *const *left = a, *const *right = b;
    return strcmp((*left)->name, (*right)->name);
}

static const char *load_networks(nnrt_library *library) {
    SymbolTable table = {0};
    if (library->size < sizeof(ElfW(Ehdr)))
        return NOT_SHARED;
    void *image = mmap(NULL, library->size, PROT_READ, MAP_PRIVATE, library->copy, 0);
    if (image == MAP_FAILED)
        return strerror(errno);
    library->image = image;
    const char *reason = find_symbols(library, &table);
    if (reason)
        return reason;
    library->networks = calloc(table.count + 1, sizeof *library->networks);
    if (!library->networks)
        return strerror(ENOMEM);
    for (size_t i = 0; i < table.count && !reason; i++) {
        const char *symbol = network_symbol(&table, &table.symbols[i]);
        reason = symbol ? add_network(library, symbol, table.symbols[i].st_size) : NULL;
    }
    qsort(library->networks, library->count, sizeof *library->networks, compare_names);
    return reason || library->count > 0 ? reason : "it holds no network built by nnc";
}

static const char *load_copy(nnrt_library *library, const char *path) {
    library->copy = memfd_create("nnc-network", MFD_CLOEXEC);
    int file = library->copy < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return strerror(errno);
    struct stat status;
    const char *reason =
        fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? NULL : "it is not a regular file";
    for (ssize_t sent = 1; !reason && sent > 0; library->size += sent) {
        sent = sendfile(library->copy, file, NULL, 1 << 30);
        reason = sent < 0 ? strerror(errno) : NULL;
    }
    close(file);
    return reason ? reason : load_networks(library);
}

nnrt_library *nnrt_open(const char *path, char *message, size_t size) {
    nnrt_library *library = calloc(1, sizeof *library);
    const char *reason = library ? load_copy(library, path) : "out of memory";
    if (!reason)
        return library;
    snprintf(message, size, "cannot load %s: %s", path, reason);
    nnrt_close(library);
    return NULL;
}

void nnrt_close(nnrt_library *library) {
    if (!library)
        return;
    if (library->handle)
        dlclose(library->handle);
    if (library->image)
        munmap((void *)library->image, library->size);
    if (library->copy >= 0)
        close(library->copy);
    free(library->networks);
    free(library);
}

const void *nnrt_image(const nnrt_library *library, size_t *size) {
    *size = library->size;
    return library->image;
}

size_t nnrt_count(const nnrt_library *library) {
    return library->count;
}

const struct nn_info *nnrt_network(const nnrt_library *library, size_t index) {
    return index < library->count ? library->networks[index] : NULL;
}

const struct nn_info *nnrt_find(const nnrt_library *library, const char *name) {
    for (size_t i = 0; i < library->count; i++)
        if (strcmp(library->networks[i]->name, name) == 0)
            return library->networks[i];
    return NULL;
}
