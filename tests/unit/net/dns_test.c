/* The cache, over a getaddrinfo() of our own, so that no query leaves the machine. */
#include "support/servers.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct answer {
    struct addrinfo infos[2];
    struct sockaddr_in addresses[2];
};

static atomic_int look_ups;
static atomic_bool held;
static struct sl__dns dns;
static sl_error err;

/* Every name but absent.test is 127.0.0.2, then 127.0.0.1. */
SL_API int getaddrinfo(const char *name, const char *service SL_UNUSED,
                       const struct addrinfo *req SL_UNUSED, struct addrinfo **pai)
{
    look_ups++;
    while (held)
        usleep(1000);
    if (sl__same(name, "absent.test"))
        return EAI_NONAME;

    struct answer *answer = calloc(1, sizeof *answer);
    for (uint32_t i = 0; i < 2; i++) {
        answer->addresses[i].sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1 - i);
        answer->infos[i].ai_family = AF_INET;
        answer->infos[i].ai_addr = (struct sockaddr *)&answer->addresses[i];
    }
    answer->infos[0].ai_next = &answer->infos[1];
    *pai = answer->infos;
    return 0;
}

SL_API void freeaddrinfo(struct addrinfo *ai)
{
    free(ai);
}

static sl_status resolve(void *name, sl_error *error)
{
    struct sl__addresses addresses;
    sl_status rc = sl__dns_resolve(&addresses, &dns, name, soon(), error);

    assert_true(rc != SL_OK || addresses.count > 0);
    return rc;
}

static void one_look_up_serves_all_though_its_starter_is_cancelled(void)
{
    sl_scope *starter;
    sl_scope *others;

    look_ups = 0;
    held = true;
    assert_ok(sl_scope_open(&starter, &err));
    assert_ok(sl_scope_open(&others, &err));
    for (int i = 0; i < 50; i++)
        assert_ok(sl_scope_spawn(i == 0 ? starter : others, resolve, "a.test", &err));
    sl_yield();
    sl_scope_cancel(starter);
    assert_ok(sl_scope_close(starter, &err));
    held = false;
    assert_ok(sl_scope_close(others, &err));
    assert_ok(resolve("a.test", &err));
    assert_ok(resolve("::1", &err));
    assert_int_equal(look_ups, 1);
    sl__dns_free(&dns);
}

static void the_cache_may_be_freed_during_a_look_up(void)
{
    struct sl__addresses addresses;

    held = true;
    assert_fault(sl__dns_resolve(&addresses, &dns, "a.test", sl_after_ms(20), &err), SL_ETIMEDOUT,
                 SL_FAULT_REJECTED);
    sl__dns_free(&dns);
    held = false;
}

static void failures_are_not_kept_and_the_cache_is_bounded(void)
{
    char name[32];

    look_ups = 0;
    for (int i = 0; i < 2; i++)
        assert_fault(resolve("absent.test", &err), SL_ECONNECT, SL_FAULT_REJECTED);
    assert_contains(err.message, "look up absent.test");
    assert_int_equal(look_ups, 2);
    for (int i = 0; i < 300; i++) {
        snprintf(name, sizeof name, "%d.test", i);
        assert_ok(resolve(name, &err));
    }
    assert_int_equal(dns.count, 256);
    sl__dns_free(&dns);
}

static void each_address_is_tried_and_the_good_one_goes_first(void)
{
    int fd;
    struct sl__endpoint endpoint = {"a.test", loopback_port(&fd, true)};
    struct sl__addresses addresses;
    struct sl__conn *conn;

    assert_ok(sl__conn_open_tcp(&conn, &dns, &endpoint, soon(), &err));
    assert_ok(sl__dns_resolve(&addresses, &dns, "a.test", soon(), &err));
    assert_int_equal(addresses.count, 2);
    assert_int_equal(addresses.list[0].bytes[3], 1);
    assert_int_equal(addresses.list[1].bytes[3], 2);
    sl__conn_close(conn);
    sl__dns_free(&dns);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(one_look_up_serves_all_though_its_starter_is_cancelled),
        task_test(the_cache_may_be_freed_during_a_look_up),
        task_test(failures_are_not_kept_and_the_cache_is_bounded),
        task_test(each_address_is_tried_and_the_good_one_goes_first),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
