/* The readers of HotSpot and its unwinder, over a JVM built by hand and then damaged at random. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* common/error.h has its own */

#include "record/hotspot/code/processor.h"
#include "record/hotspot/code/unwind.h"
#include "record/hotspot/metadata/classes.h"
#include "tests/unit/fake_jvm.h"
#include "tests/unit/seeded.h"

static struct fake_jvm jvm;
static const struct vm vm = {&jvm.memory, &jvm.layout};
static struct ring_stack *stack;
static struct walk walk;

static int set_up(void **unused)
{
    (void)unused;
    stack = xcalloc(1, sizeof *stack + sizeof *stack->pages);
    walk = (struct walk){.stack = stack, .encoder = encoder_new(1, 0, 0)};
    fake_jvm_build(&jvm);
    fake_stack_build(stack);
    return 0;
}

static int tear_down(void **unused)
{
    (void)unused;
    encoder_free(walk.encoder);
    free(stack);
    return 0;
}

static enum native_end no_native_frames(void *cache, struct walk *unused, struct position *at)
{
    (void)unused;
    return code_cache_holds(cache, at->pc) ? NATIVE_REACHED_JAVA : NATIVE_LOST;
}

static struct methods *open_methods(void)
{
    return methods_new(vm, (struct epochs){.address = ADDRESS(epoch), .memory = vm.memory},
                       walk.encoder);
}

/* Unwinds `stack` into `walk`, with readers that remember nothing. */
static enum stack_state unwind(bool describes_all)
{
    struct code_cache cache;
    if (processor != &x86_64_code /* whose frames the fake JVM has */)
        skip();
    walk.count = 0;
    walk.ran_out = false;
    if (code_cache_open(&cache, vm) < 0)
        return STACK_BROKEN;
    struct java_unwinder unwinder = {&cache, open_methods(), NULL, {no_native_frames, &cache}};
    unwinder.sites =
        sites_new(&cache, unwinder.methods, walk.encoder, describes_all, (struct blob_listener){0});
    enum stack_state state = java_unwind(&unwinder, &walk, (struct moment){.ts = 1});
    sites_free(unwinder.sites);
    methods_free(unwinder.methods);
    return state;
}

static void assert_frame(size_t depth, const char *name, enum frame_kind kind, int line)
{
    assert_true(depth < walk.count);
    assert_int_equal(walk.frames[depth],
                     encoder_frame(walk.encoder, name, kind, "Shop.java", line));
}

static void assert_whole_chain(void)
{
    assert_int_equal(unwind(false), STACK_WHOLE);
    assert_int_equal(walk.count, 4);
    assert_frame(0, "com.example.Shop.hash", FRAME_JAVA, 0);
    assert_frame(1, "com.example.Shop.price", FRAME_INLINED, FIRST_LINE(PRICE));
    assert_frame(2, "com.example.Shop.total", FRAME_JAVA, FIRST_LINE(TOTAL) + 1);
    assert_frame(3, "com.example.Shop.run", FRAME_INTERPRETED, FIRST_LINE(RUN) + 1);
}

static void compiled_inlined_and_interpreted_frames_are_named(void **unused)
{
    (void)unused;
    assert_whole_chain();
}

static void a_method_that_has_no_frame_yet_has_its_callers(void **unused)
{
    (void)unused;
    stack->pc = CODE(HASH_BLOCK, 0);
    stack->sp += 3 * 8;
    assert_whole_chain();
}

static void a_short_copy_is_never_whole(void **unused)
{
    (void)unused;
    for (size_t words = 1; words < STACK_WORDS - 1; words++) {
        stack->pages[0].size = 8 * words;
        stack->flags = 0;
        assert_int_equal(unwind(false), STACK_BROKEN);
    }
    stack->flags = STACK_IS_CUT;
    stack->pages[0].size = 8 * 10;
    assert_int_equal(unwind(false), STACK_CUT);
    assert_int_equal(walk.count, 3);
}

static void nothing_is_named_after_classes_were_unloaded(void **unused)
{
    (void)unused;
    jvm.image.epoch++;
    assert_int_equal(unwind(false), STACK_BROKEN);
    assert_int_equal(walk.count, 0);
}

static void a_reused_address_does_not_rename_an_earlier_event(void **unused)
{
    (void)unused;
    struct methods *methods = open_methods();
    const struct moment before = {1, 0}, after = {2, 1};
    uint64_t address = ADDRESS(methods[HASH]);
    assert_string_equal(methods_find(methods, address, before)->name, "com.example.Shop.hash");
    jvm.image.epoch++;
    jvm.image.method_names[HASH] = fake_symbol("other");
    assert_string_equal(methods_find(methods, address, after)->name, "com.example.Shop.other");
    assert_null(methods_find(methods, address, before));
    methods_free(methods);
}

static void the_code_cache_lists_and_finds_its_blocks(void **unused)
{
    (void)unused;
    static const enum blob_kind kinds[] = {BLOB_INTERPRETER, BLOB_STUB, BLOB_METHOD, BLOB_METHOD};
    struct code_cache cache;
    struct code_cursor cursor = {0};
    struct blob blob;
    uint64_t block;
    assert_int_equal(code_cache_open(&cache, vm), 0);
    for (int i = 0; i < BLOCKS; i++) {
        assert_int_equal(code_cache_next_blocks(&cache, &cursor, &block, 1), 1);
        assert_int_equal(block, ADDRESS(blocks[i]));
        for (size_t at = 0; at < sizeof(struct fake_block); at++)
            assert_int_equal(code_cache_block_of(&cache, block + at), block);
        assert_true(code_cache_read_blob(&cache, block, &blob));
        assert_int_equal(blob.kind, kinds[i]);
        assert_int_equal(blob.code, CODE(i, 0));
    }
    assert_int_equal(code_cache_next_blocks(&cache, &cursor, &block, 1), 0);
    assert_int_equal(code_cache_block_of(&cache, cache.end), 0);
    jvm.image.blocks[HASH_BLOCK].used = 0;
    assert_false(code_cache_read_blob(&cache, ADDRESS(blocks[HASH_BLOCK]), &blob));
}

/* Plausible pointers get much further into the readers than noise does. */
static void damage(uint64_t *seed, void *bytes, size_t size)
{
    uint8_t *word = (uint8_t *)bytes + 8 * random_below(seed, size / 8);
    uint64_t old;
    memcpy(&old, word, sizeof old);
    const uint64_t values[] = {
        0,
        UINT64_MAX,
        random_next(seed),
        random_below(seed, 256),
        old ^ UINT64_C(1) << random_below(seed, 64),
        old ^ UINT64_C(0xffffffff) << 32 * random_below(seed, 2),
        CODE(random_below(seed, BLOCKS), CALL_END),
        IMAGE_BASE + 8 * random_below(seed, offsetof(struct fake_image, slack) / 8),
        STACK_BASE + 8 * random_below(seed, STACK_WORDS),
    };
    memcpy(word, &values[random_below(seed, COUNT_OF(values))], sizeof old);
}

static void name_every_blob(void)
{
    struct code_cache cache;
    struct code_cursor cursor = {0};
    struct buffer names = {0};
    struct blob blob;
    uint64_t block;
    if (code_cache_open(&cache, vm) < 0)
        return;
    while (code_cache_next_blocks(&cache, &cursor, &block, 1)) {
        assert_true(code_cache_holds(&cache, block));
        if (code_cache_read_blob(&cache, block, &blob))
            blob_name_append(vm, &blob, &names);
    }
    buffer_free(&names);
}

/* Mostly for the sanitizers, and for ending at all. */
static void damaged_memory_is_survived(void **unused)
{
    (void)unused;
    enum {
        ROUNDS = 5000
    };
    uint64_t seed = 1;
    int whole = 0;
    for (int round = 0; round < ROUNDS; round++) {
        fake_jvm_build(&jvm);
        fake_stack_build(stack);
        for (uint64_t count = random_below(&seed, 12); count--;)
            damage(&seed, &jvm.image, offsetof(struct fake_image, slack));
        for (uint64_t count = random_below(&seed, 4); count--;)
            damage(&seed, stack->pages[0].bytes, stack->pages[0].size);
        if (round % 2)
            stack->pc = IMAGE_BASE + random_below(&seed, sizeof jvm.image.blocks);
        __u64 *registers[] = {&stack->sp,
                              &stack->fp,
                              &stack->spare.each[0],
                              &stack->spare.each[1],
                              &stack->spare.each[2],
                              &stack->anchor_sp,
                              &stack->anchor_pc,
                              &stack->anchor_fp};
        for (uint64_t count = random_below(&seed, 4); count--;)
            damage(&seed, registers[random_below(&seed, COUNT_OF(registers))], 8);

        whole += unwind(round % 3 == 0) == STACK_WHOLE;
        for (size_t i = 0; i < walk.count; i++)
            assert_int_not_equal(walk.frames[i], 0);
        name_every_blob();
    }
    /* The damage was neither harmless nor always fatal at the first step. */
    assert_in_range(whole, ROUNDS / 20, ROUNDS * 9 / 10);
}

static void generated_classes_lose_what_differs_between_runs(void **unused)
{
    (void)unused;
    static const char *const cases[][2] = {
        {"a.Shop$$Lambda$14.0x0000000800c03000", "a.Shop$$Lambda"},
        {"a.Shop$$Lambda+0x00007f5c", "a.Shop$$Lambda"},
        {"a.Shop$$Lambda$3", "a.Shop$$Lambda"},
        {"java.lang.invoke.LambdaForm$MH+0x0800", "java.lang.invoke.LambdaForm$MH"},
        {"jdk.proxy2.$Proxy17", "jdk.proxy.$Proxy"},
        {"sun.reflect.GeneratedMethodAccessor42", "sun.reflect.GeneratedMethodAccessor"},
        {"a.Shop$$SpringCGLIB$$0", "a.Shop$$SpringCGLIB"},
        {"a.Shop$HibernateProxy$x8Kq", "a.Shop$HibernateProxy"},
        {"a.Shop$1", "a.Shop$1"},
        {"a.Shop$Proxy2Factory", "a.Shop$Proxy2Factory"},
        {"a.Shop$$LambdaHelper", "a.Shop$$LambdaHelper"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = xmemdup(cases[i][0], strlen(cases[i][0]) + 1);
        size_t length = class_name_normalize(name);
        assert_string_equal(name, cases[i][1]);
        assert_int_equal(length, strlen(name));
        free(name);
    }
}

/* After HotSpot's UNSIGNED5::write_uint(). */
static size_t pack(uint32_t value, uint8_t excluded, uint8_t *bytes)
{
    uint32_t low = 192 - excluded;
    size_t size = 0;
    for (; value >= low && size < 4; value = (value - low) >> 6)
        bytes[size++] = (uint8_t)(192 + (value - low) % 64);
    bytes[size++] = (uint8_t)(value + excluded);
    return size;
}

static void packed_numbers_are_read_in_both_forms(void **unused)
{
    (void)unused;
    uint64_t seed = 1;
    for (int round = 0; round < 10000; round++) {
        uint8_t bytes[5], excluded = round % 2;
        uint32_t value = (uint32_t)random_next(&seed) >> round / 2 % 32;
        size_t size = pack(value, excluded, bytes);
        jvm.layout.class_field_stream = excluded ? 0 : ABSENT;

        struct packed stream = packed_stream(&jvm.layout, bytes, size);
        assert_int_equal(packed_number(&stream), value);
        assert_true(!stream.failed && stream.at == stream.end);
        stream = packed_stream(&jvm.layout, bytes, size - 1);
        assert_int_equal(packed_number(&stream), 0);
        assert_true(stream.failed);
    }
}

static void code_is_read_again_once_the_cache_has_moved(void **unused)
{
    (void)unused;
    struct code_cache cache;
    jvm.layout.code_heap_size = sizeof jvm.image.heap;
    assert_int_equal(code_cache_open(&cache, vm), 0);
    struct methods *methods = open_methods();
    struct sites *sites =
        sites_new(&cache, methods, walk.encoder, false, (struct blob_listener){0});
    /* The JVM's count of compilations, and the compilation that answers once its block has another.
     */
    static const struct {
        uint64_t compiles;
        uint32_t answer;
    } batches[] = {{7, 1}, {7, 1}, {8, 3}, {8, 3}, {0, 5}, {0, 6}};
    for (uint32_t i = 1; i <= COUNT_OF(batches); i++) {
        jvm.image.blocks[HASH_BLOCK].blob.id = i;
        jvm.memory.read_after_ts = 100 * (int64_t)i;
        code_cache_refresh(&cache, batches[i - 1].compiles, jvm.memory.read_after_ts);
        const struct blob *blob =
            sites_blob(sites, CODE(HASH_BLOCK, 0),
                       (struct moment){jvm.memory.read_after_ts - 1, stack->epoch});
        assert_int_equal(blob->compile_id, batches[i - 1].answer);
    }
    sites_free(sites);
    methods_free(methods);
}

static void recent_memory_is_as_the_real_one_once_renewed(void **unused)
{
    (void)unused;
    struct recent_memory recent = recent_memory(&jvm.memory);
    uint64_t seed = 1;
    size_t whole_pages = sizeof jvm.image / 4096 * 4096;
    for (int64_t batch = 1; batch <= 50; batch++) {
        for (size_t i = 0; i < whole_pages; i++)
            ((uint8_t *)&jvm.image)[i] = (uint8_t)random_next(&seed);
        recent_memory_renew(&recent, batch);
        for (int i = 0; i < 100; i++) {
            uint8_t bytes[2000];
            size_t size = random_below(&seed, sizeof bytes),
                   at = random_below(&seed, whole_pages - size);
            assert_true(memory_read(&recent.memory, IMAGE_BASE + at, bytes, size));
            assert_memory_equal(bytes, (uint8_t *)&jvm.image + at, size);
        }
        assert_int_equal(memory_u64(&recent.memory, IMAGE_BASE - 8), 0);
    }
    recent_memory_free(&recent);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(compiled_inlined_and_interpreted_frames_are_named),
        TEST(a_method_that_has_no_frame_yet_has_its_callers),
        TEST(a_short_copy_is_never_whole),
        TEST(nothing_is_named_after_classes_were_unloaded),
        TEST(a_reused_address_does_not_rename_an_earlier_event),
        TEST(the_code_cache_lists_and_finds_its_blocks),
        TEST(code_is_read_again_once_the_cache_has_moved),
        TEST(recent_memory_is_as_the_real_one_once_renewed),
        TEST(damaged_memory_is_survived),
        TEST(generated_classes_lose_what_differs_between_runs),
        TEST(packed_numbers_are_read_in_both_forms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
