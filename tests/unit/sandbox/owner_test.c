/* Whose a sandbox is, and which ones may be collected. */
#include "sandbox/inventory.h"
#include "support/fake_driver.h"

#include <sys/wait.h>
#include <unistd.h>

static struct sl__owner self;

static enum sl__owner_state judge(struct sl__owner owner)
{
    return sl__owner_judge(&self, sl__owner_format(&owner).text);
}

static void a_label_has_one_spelling(void **state SL_UNUSED)
{
    static const char *const bad[] = {
        "",
        "2/m/1/b/2/3/4",
        "1/m/1/b/2/3",
        "1/m/1/b/2/3/4/5",
        "1//1/b/2/3/4",
        "1/m/1/b/2/0/4",
        "1/m/1/b/2/-1/4",
        "1/m/1/b/2/4294967299/4",
        "1/m/1/b/2/03/4",
        "1/m/1/b/2/ 3/4",
        "1/m/1/b/2/3/4\n",
        "1/m/99999999999999999999/b/2/3/4",
    };
    struct sl__owner owner;

    assert_true(sl__owner_parse(&owner, "1/host+0a/1000/boot/4026531836/77/123"));
    assert_string_equal(owner.machine, "host+0a");
    assert_int_equal(owner.uid, 1000);
    assert_string_equal(owner.boot, "boot");
    assert_int_equal(owner.pid_namespace, 4026531836);
    assert_int_equal(owner.pid, 77);
    assert_int_equal(owner.started, 123);
    for (size_t i = 0; i < SL_COUNT(bad); i++)
        assert_false(sl__owner_parse(&owner, bad[i]));
    assert_int_equal(sl__owner_judge(&self, NULL), SL__OWNER_STRANGER);
}

static void a_damaged_label_parses_exactly_or_not_at_all(void **state SL_UNUSED)
{
    static const char alphabet[] = "/019+- x"; /* and its NUL */
    uint64_t seed = 1;

    for (int round = 0; round < 5000; round++) {
        struct sl__owner_label label = sl__owner_format(&self);
        size_t at = random_below(&seed, strlen(label.text));
        struct sl__owner owner;

        label.text[at] = alphabet[random_below(&seed, sizeof alphabet)];
        if (sl__owner_parse(&owner, label.text))
            assert_string_equal(sl__owner_format(&owner).text, label.text);
        else
            assert_int_equal(sl__owner_judge(&self, label.text), SL__OWNER_STRANGER);
    }
}

static void an_owner_is_dead_from_its_exit(void **state SL_UNUSED)
{
    struct sl__owner owner;
    int told[2], held[2];
    siginfo_t ending;

    assert_int_equal(pipe(told) | pipe(held), 0);
    pid_t child = fork();
    if (child == 0) {
        close(held[1]);
        sl__owner_self(&owner);
        _exit(write(told[1], &owner, sizeof owner) < 0 || read(held[0], &owner, 1) < 0);
    }
    assert_int_equal(read(told[0], &owner, sizeof owner), sizeof owner);
    assert_int_equal(judge(owner), SL__OWNER_ALIVE);

    close(held[1]);
    assert_int_equal(waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT), 0);
    assert_int_equal(judge(owner), SL__OWNER_DEAD);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(judge(owner), SL__OWNER_DEAD);
    close(held[0]);
    close(told[0]);
    close(told[1]);
}

static void only_the_sandboxes_of_dead_owners_are_collected(void)
{
    static const enum sl__owner_state expected[] = {
        SL__OWNER_ALIVE,    SL__OWNER_DEAD,     SL__OWNER_DEAD,
        SL__OWNER_STRANGER, SL__OWNER_STRANGER, SL__OWNER_STRANGER,
    };
    struct sl__owner owners[] = {self, self, self, self, self, self};
    sl_provider *provider = fake_open(SL_CAN_RECONCILE, NULL);
    struct sl__inventory inventory;
    sl_error err;

    owners[1].started--; /* its pid is now ours */
    owners[2].boot[0] = 'x';
    owners[3] = owners[4] = owners[5] = owners[1];
    owners[3].uid++;
    owners[4].pid_namespace++;
    owners[5].machine[0] = '!';
    for (size_t i = 0; i < SL_COUNT(owners); i++)
        fake_plant("token", "batch", sl__owner_format(&owners[i]).text);

    fake_script(FAKE_LIST, FAKE_RESET);
    assert_ok(sl__inventory_take(&inventory, provider, soon(), &err));
    assert_ok(sl__inventory_collect(&inventory, provider, soon(), &err));
    assert_int_equal(inventory.count, SL_COUNT(owners));
    for (size_t i = 0; i < SL_COUNT(owners); i++) {
        assert_int_equal(inventory.items[i].owner_state, expected[i]);
        assert_int_equal(inventory.items[i].removed, expected[i] == SL__OWNER_DEAD);
        assert_int_equal(fake.sandboxes[i].gone, expected[i] == SL__OWNER_DEAD);
    }
    sl__inventory_free(&inventory);
    assert_ok(sl_provider_close(provider, &err));
}

static void one_that_resists_does_not_stop_the_collection(void)
{
    sl_provider *provider = fake_open(SL_CAN_RECONCILE, NULL);
    struct sl__owner dead = self;
    struct sl__inventory inventory;
    sl_error err;

    dead.started--;
    for (int i = 0; i < 30; i++)
        fake_plant("token", "batch", sl__owner_format(&dead).text);
    fake_script(FAKE_REMOVE, FAKE_DENIED);
    assert_ok(sl__inventory_take(&inventory, provider, soon(), &err));
    assert_status(sl__inventory_collect(&inventory, provider, soon(), &err), SL_EAUTH_KEY);
    assert_contains(err.message, "remove box1:");
    assert_int_equal(fake_alive(), 1);
    sl__inventory_free(&inventory);
    assert_ok(sl_provider_close(provider, &err));
}

static void a_sandbox_is_labelled_with_this_process(void)
{
    sl_provider *provider = fake_open(0, NULL);
    sl_sandbox *box;
    sl_error err;

    assert_ok(sl_sandbox_open(&box, provider, NULL, soon(), &err));
    assert_string_equal(fake.sandboxes[0].owner, sl__owner_format(&self).text);
    assert_ok(sl_sandbox_close(box, &err));
    fake_close(provider);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_has_one_spelling),
        cmocka_unit_test(a_damaged_label_parses_exactly_or_not_at_all),
        cmocka_unit_test(an_owner_is_dead_from_its_exit),
        task_test(only_the_sandboxes_of_dead_owners_are_collected),
        task_test(one_that_resists_does_not_stop_the_collection),
        task_test(a_sandbox_is_labelled_with_this_process),
    };

    sl__owner_self(&self);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
