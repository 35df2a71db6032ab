/* What the recorder knows of a process: its address ranges, perf map and command line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* common/error.h has its own */

#include <string.h>

#include "record/base/ranges.h"
#include "record/native/perf_map.h"
#include "record/target/container.h"
#include "schema/spellings.h"
#include "tests/unit/seeded.h"

enum {
    ADDRESSES = 48,
    STEPS = 40
};

/* The step that put what is at each address after each step, or 0. */
typedef uint64_t owners[STEPS + 1][ADDRESSES];

static void assert_owner(struct ranges *ranges, uint64_t address, int64_t ts, uint64_t owner)
{
    const struct range *found = ranges_find(ranges, address, ts);
    assert_int_equal(found ? found->content->origin : 0, owner);
}

static void change_at_random(struct ranges *ranges, owners model, int64_t ts, uint64_t *seed)
{
    uint64_t start = random_below(seed, ADDRESSES),
             end = start + 1 + random_below(seed, MIN_OF(ADDRESSES - start, 16));
    uint64_t owner = random_below(seed, 4) ? (uint64_t)ts : 0;
    if (owner) {
        struct content *content = content_new("range");
        content->origin = owner;
        ranges_put(ranges, (struct range){start, end, ts, 0, content}, ts);
    } else {
        ranges_clear(ranges, start, end, ts);
    }
    for (uint64_t at = 0; at < ADDRESSES; at++)
        model[ts][at] = start <= at && at < end ? owner : model[ts - 1][at];
}

static void ranges_answer_as_a_table_of_every_address_and_time(void **unused)
{
    (void)unused;
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        struct ranges ranges = {0}, copy = {0};
        owners model = {{0}};
        int64_t oldest = 0;
        for (int64_t now = 1; now <= STEPS; now++) {
            change_at_random(&ranges, model, now, &seed);
            if (!random_below(&seed, 10))
                ranges_forget_before(&ranges, oldest += (now - oldest) / 2);
            for (int query = 0; query < 50; query++) {
                uint64_t at = random_below(&seed, ADDRESSES);
                int64_t ts = oldest + (int64_t)random_below(&seed, (uint64_t)(now - oldest + 1));
                assert_owner(&ranges, at, ts, model[ts][at]);
            }
        }
        assert_owner(&ranges, UINT64_MAX, STEPS, 0);
        ranges_copy(&copy, &ranges);
        ranges_free(&ranges);
        for (uint64_t at = 0; at < ADDRESSES; at++)
            assert_owner(&copy, at, STEPS, model[STEPS][at]);
        ranges_free(&copy);
    }
}

static void perf_map_lines_are_parsed_or_refused(void **unused)
{
    (void)unused;
    static const struct {
        const char *line, *name;
        uint64_t start, size;
    } cases[] = {
        {"7f10 2a Shop.run\n", "Shop.run", 0x7f10, 0x2a},
        {"0x7F10 0x2A void Shop.run(int, long)\r\n", "void Shop.run(int, long)", 0x7f10, 0x2a},
        {"\xef\xbb\xbf 10\t20\t add ", "add", 0x10, 0x20},
        {.line = ""},
        {.line = "10"},
        {.line = "10 20"},
        {.line = "10 20 \n"},
        {.line = "10 0 empty"},
        {.line = "-10 20 negative"},
        {.line = "10 2g letter"},
        {.line = "ffffffffffffff00 200 wraps"},
        {.line = "10000000000000000 1 too large"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *line = xmemdup(cases[i].line, strlen(cases[i].line) + 1);
        uint64_t start, size;
        const char *name;
        assert_int_equal(perf_map_parse(line, &start, &size, &name), cases[i].name != NULL);
        if (cases[i].name) {
            assert_string_equal(name, cases[i].name);
            assert_int_equal(start, cases[i].start);
            assert_int_equal(size, cases[i].size);
        }
        free(line);
    }
}

static void secrets_are_masked_and_nothing_else(void **unused)
{
    (void)unused;
    /* The word before, the word, and what is written if that differs. */
    static const char *const cases[][3] = {
        {"java", "-Ddb.PassWord=hunter2", "-Ddb.PassWord=***"},
        {"java", "--api-key=a=b", "--api-key=***"},
        {"--token", "hunter2", "***"},
        {"", "-Durl=jdbc:x://db/shop?user=ann&password=hunter2&ssl=1",
         "-Durl=jdbc:x://db/shop?user=ann&password=***"},
        {"", "amqp://ann:hun@ter2@queue:5672/", "amqp://ann:***@queue:5672/"},
        {"", "x://ann:hunter2@db?token=1", "x://ann:***@db?token=***"},
        {"", "x://ann:key=hunter2@db", "x://ann:***"},
        {"", "-Durl=jdbc:sqlserver://db:1433;user=ann;password=p@ss;x=1",
         "-Durl=jdbc:sqlserver://db:***"},
        {"", "-Durl=jdbc:sqlserver://db;password=hunter2;x=1",
         "-Durl=jdbc:sqlserver://db;password=***"},
        {"", "-Durl=jdbc:oracle:thin:ann/hunter2@//db:1521/x",
         "-Durl=jdbc:oracle:thin:ann/***@//db:1521/x"},
        {"", "-Dproxy=ann:hunter2@proxy:3128", "-Dproxy=ann:***@proxy:3128"},
        {"", "https://hunter2@git/repo", "https://***@git/repo"},
        {"", "https://store/blob?sv=1&sig=hunter2", "https://store/blob?sv=1&sig=***"},
        {"", "-javaagent:/a.jar=port=1,apiKey=hunter2", "-javaagent:/a.jar=port=1,apiKey=***"},
        {"", "-javaagent:/a.jar=port:1,token:hunter2", "-javaagent:/a.jar=port:1,token:***"},
        {"", "-Djson={\"db\":{\"password\":\"hunter2\"}}", "-Djson={\"db\":{\"password\":***"},
        {"", "-Dotel.exporter.otlp.headers=x-team=hunter2", "-Dotel.exporter.otlp.headers=***"},
        {"-H", "Authorization: Basic hunter2", "Authorization:***"},
        {"-c", "exec java App --api-key hunter2", "exec java App --api-key ***"},
        {"env", "JAVA_TOOL_OPTIONS=-Xmx1g -Ddb.pw=a b", "JAVA_TOOL_OPTIONS=-Xmx1g -Ddb.pw=***"},
        {"", "-XX:OnError=notify hunter2 %p", "-XX:OnError=***"},
        {"-u", "ann:hunter2", "ann:***"},
        {"", "-Did=AKIAEXAMPLE", "-Did=***"},
        {"", "-Dcom.sun.management.jmxremote.authenticate=false"},
        {"", "-XX:+UseCompactObjectHeaders"},
        {"-cp", "auth.jar:/opt/keycloak.jar:/opt/openjdk@21/x.jar"},
        {"", "-Durl=jdbc:oracle:thin:@//authdb:1521/x"},
        {"", "-Xlog:gc*:file=gc.log:time"},
        {"", "@options.txt"},
        {"--token", "--verbose"},
        {"-Dtoken=1", "Main"},
        {"-jar", "keystore.jar"},
        {"", "http://db:8080/shop"},
        {"", "-XX:MaxRAMPercentage=75"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        append_without_secrets(&out, cases[i][0], cases[i][1]);
        assert_string_equal(buffer_text(&out), cases[i][2] ? cases[i][2] : cases[i][1]);
        buffer_free(&out);
    }
}

#define ID "3f2a1b9c8d7e6f5a4b3c2d1e0f9a8b7c6d5e4f3a2b1c0d9e8f7a6b5c4d3e2f1a"
#define OTHER_ID "0000000000000000000000000000000000000000000000000000000000000000"
#define POD "0b6f3a52-7c1d-4e8a-9f20-5d4c3b2a1f0e"
#define SLICE "kubepods-besteffort-pod0b6f3a52_7c1d_4e8a_9f20_5d4c3b2a1f0e.slice"

static void cgroups_name_their_container_and_pod(void **unused)
{
    (void)unused;
    static const char *const cases[][3] = {
        {"0::/system.slice/docker-" ID ".scope\n", ID, ""},
        {"5:memory:/docker/" ID "\n0::/\n", ID, ""},
        {"0::/kubepods/burstable/pod" POD "/" ID "\n", ID, POD},
        {"0::/kubepods.slice/" SLICE "/cri-containerd-" ID ".scope\n", ID, POD},
        {"0::/../../" SLICE "/crio-" ID ".scope/container\n", ID, POD},
        {"0::/" SLICE "/crio-conmon-" ID ".scope\n", "", POD},
        {"0::/machine.slice/libpod-" ID ".scope\n", ID, ""},
        {"0::/docker/" OTHER_ID "/kubepods/pod" POD "/" ID "\n", ID, POD},
        {"0::/system.slice/podman.service\n", "", ""},
        {"0::/a" ID "\n", "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct container found = container_in_text(cases[i][0]);
        assert_string_equal(found.id, cases[i][1]);
        assert_string_equal(found.pod, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_answer_as_a_table_of_every_address_and_time),
        cmocka_unit_test(perf_map_lines_are_parsed_or_refused),
        cmocka_unit_test(cgroups_name_their_container_and_pod),
        cmocka_unit_test(secrets_are_masked_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
