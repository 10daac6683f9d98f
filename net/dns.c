#include "net/dns.h"

#include "net/fault.h"
#include "runtime/task.h"

#include <stdlib.h>
#include <uv.h>

enum {
    LIFETIME_MS = 30000, /* getaddrinfo() does not tell the record's own */
    MAX_ENTRIES = 256
};

struct entry {
    struct sl__link link;
    size_t holders; /* the cache, the look-up, and each waiter */
    uv_getaddrinfo_t request;
    struct sl__waiters waiters;
    bool pending;
    int failure;
    sl_deadline expires;
    struct sl__addresses addresses;
    char host[];
};

static void let_go(struct entry *entry)
{
    if (--entry->holders == 0)
        free(entry);
}

static void evict(struct sl__dns *dns, struct entry *entry)
{
    sl__list_remove(&dns->entries, &entry->link);
    dns->count--;
    let_go(entry);
}

static struct entry *find(struct sl__dns *dns, const char *host)
{
    SL_LIST_EACH (link, &dns->entries) {
        struct entry *entry = SL_CONTAINER(link, struct entry, link);

        if (sl__same(entry->host, host))
            return entry;
    }
    return NULL;
}

static void add_address(struct sl__addresses *addresses, const void *bytes, size_t size)
{
    if (addresses->count < SL_COUNT(addresses->list)) {
        struct sl__ip *ip = &addresses->list[addresses->count++];

        ip->size = size;
        memcpy(ip->bytes, bytes, size);
    }
}

static void on_resolved(uv_getaddrinfo_t *request, int failure, struct addrinfo *results)
{
    struct entry *entry = request->data;

    for (const struct addrinfo *result = results; result; result = result->ai_next) {
        if (result->ai_family == AF_INET)
            add_address(&entry->addresses, &((struct sockaddr_in *)result->ai_addr)->sin_addr, 4);
        if (result->ai_family == AF_INET6)
            add_address(&entry->addresses, &((struct sockaddr_in6 *)result->ai_addr)->sin6_addr,
                        16);
    }
    uv_freeaddrinfo(results);
    entry->failure = !failure && entry->addresses.count == 0 ? UV_EAI_NODATA : failure;
    entry->expires = entry->failure ? 0 : sl_after_ms(LIFETIME_MS);
    entry->pending = false;
    sl__wake_all(&entry->waiters);
    let_go(entry);
}

static struct entry *look_up(struct sl__dns *dns, const char *host)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    size_t host_size = strlen(host) + 1;
    struct entry *entry = calloc(1, sizeof *entry + host_size);

    if (!entry)
        return NULL;
    memcpy(entry->host, host, host_size);
    entry->request.data = entry;
    entry->failure = uv_getaddrinfo(sl__loop(), &entry->request, on_resolved, host, NULL, &hints);
    entry->pending = !entry->failure;
    entry->holders = entry->pending ? 2 : 1;

    if (dns->count == MAX_ENTRIES)
        evict(dns, SL_CONTAINER(dns->entries.first, struct entry, link));
    sl__list_append(&dns->entries, &entry->link);
    dns->count++;
    return entry;
}

static sl_status await_entry(struct sl__addresses *out, struct entry *entry, sl_deadline deadline,
                             sl_error *err)
{
    entry->holders++;
    sl_status rc = entry->pending ? sl__explain(err, sl__wait(&entry->waiters, deadline)) : SL_OK;

    if (rc == SL_OK && entry->failure) {
        bool shortage = entry->failure == UV_EMFILE || entry->failure == UV_ENFILE;

        rc = sl_fail(err, shortage ? SL_ESYSTEM : SL_ECONNECT, "%s", uv_strerror(entry->failure));
    }
    if (rc == SL_OK)
        *out = entry->addresses;
    let_go(entry);
    return rc;
}

sl_status sl__dns_resolve(struct sl__addresses *out, struct sl__dns *dns, const char *host,
                          sl_deadline deadline, sl_error *err)
{
    out->list[0] = sl__ip_parse(host);
    out->count = out->list[0].size > 0;
    if (out->count > 0)
        return SL_OK;

    struct entry *entry = find(dns, host);
    if (entry && !entry->pending && sl_now() >= entry->expires) {
        evict(dns, entry);
        entry = NULL;
    }
    if (!entry)
        entry = look_up(dns, host);

    sl_status rc = entry ? await_entry(out, entry, deadline, err) : sl__no_memory(err);
    if (rc != SL_OK)
        sl__error_wrap(err, "look up %s", host);
    return sl__with_fault(err, SL_FAULT_REJECTED, rc);
}

void sl__dns_prefer(struct sl__dns *dns, const char *host, const struct sl__ip *address)
{
    struct entry *entry = find(dns, host);

    for (size_t i = 1; entry && i < entry->addresses.count; i++) {
        struct sl__ip *list = entry->addresses.list;

        if (list[i].size == address->size &&
            !memcmp(list[i].bytes, address->bytes, address->size)) {
            list[i] = list[0];
            list[0] = *address;
        }
    }
}

void sl__dns_free(struct sl__dns *dns)
{
    SL_LIST_EACH (link, &dns->entries) {
        struct entry *entry = SL_CONTAINER(link, struct entry, link);

        if (entry->pending)
            uv_cancel((uv_req_t *)&entry->request); /* works only if it has not begun */
        evict(dns, entry);
    }
}
