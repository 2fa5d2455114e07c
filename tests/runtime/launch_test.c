// Launch files.
#include "runtime/launch/launch_file.h"
#include "tests/runtime/scratch_file.h"

#define FILE_OF(launch) "{'format': 'ptxopt-launch', 'version': 1, 'launches': [{" launch "}]}"
#define WITH(more) FILE_OF("'kernel': 'k', 'grid': 1, 'block': 1, " more)
#define BUFFER(more) WITH("'buffers': [{'name': 'a', " more "}]")
#define ARGUMENT(text) WITH("'buffers': [{'name': 'a', 'count': 8}], 'arguments': [" text "]")

static LaunchFile *read_valid(const char *text) {
    g_autoptr(ScratchFile) path = scratch_file(text);
    g_autoptr(GError) error = NULL;
    LaunchFile *file = launch_file_read(path, &error);
    if (!file)
        fail_msg("%s", error->message);
    return file;
}

static GBytes *contents_of(const char *text) {
    g_autoptr(LaunchFile) file = read_valid(text);
    const Launch *launch = file->launches->pdata[0];
    return buffer_contents(launch->buffers->pdata[0], NULL);
}

#define assert_fills(text, Type, ...)                                                              \
    do {                                                                                           \
        g_autoptr(GBytes) bytes = contents_of(BUFFER(text));                                       \
        const Type expected[] = {__VA_ARGS__};                                                     \
        assert_int_equal(g_bytes_get_size(bytes), sizeof expected);                                \
        assert_memory_equal(g_bytes_get_data(bytes, NULL), expected, sizeof expected);             \
    } while (0)

TEST(buffers_are_filled) {
    assert_fills("'count': 3", uint8_t, 0, 0, 0);
    assert_fills("'type': 's16', 'count': 3, 'fill': {'kind': 'iota', 'value': -1}", int16_t, -1, 0,
                 1);
    assert_fills("'type': 'f16', 'count': 2, 'fill': {'kind': 'constant', 'value': -1.5}", uint16_t,
                 0xbe00, 0xbe00);
    assert_fills("'type': 'u32', 'count': 2, 'fill': 'xorshift32'", uint32_t, 270369, 67634689);
    assert_fills("'type': 'u64', 'count': 1, 'values': [9007199254740993]", uint64_t,
                 9007199254740993);
}

TEST(a_uniform_fill_keeps_to_its_range_density_and_seed) {
#define SPARSE(seed)                                                                               \
    BUFFER("'type': 's8', 'count': 10000, 'fill': {'kind': 'uniform', 'min': -3, 'max': 0, "       \
           "'density': 0.3, 'seed': " seed "}")
    g_autoptr(GBytes) bytes = contents_of(SPARSE("5"));
    g_autoptr(GBytes) again = contents_of(SPARSE("5"));
    g_autoptr(GBytes) other = contents_of(SPARSE("6"));
    assert_true(g_bytes_equal(bytes, again) && !g_bytes_equal(bytes, other));
    unsigned counts[4] = {0};
    const int8_t *values = g_bytes_get_data(bytes, NULL);
    for (size_t i = 0; i < g_bytes_get_size(bytes); i++) {
        assert_in_range(-values[i], 0, 3);
        counts[-values[i]]++;
    }
    for (unsigned i = 1; i < 4; i++)
        assert_in_range(counts[i], 900, 1100);
}

TEST(a_struct_is_laid_out_as_in_c) {
    g_autoptr(LaunchFile) file =
        read_valid(ARGUMENT("{'f32': 1}, [{'u8': 7}, {'buffer': 'a', 'offset': 4}, {'s16': -2}]"));
    const Launch *launch = file->launches->pdata[0];
    const GByteArray *pair = launch->arguments->pdata[1];
    const uint64_t expected[] = {7, 4, 0xfffe};
    assert_int_equal(pair->len, sizeof expected);
    assert_memory_equal(pair->data, expected, sizeof expected);
    assert_int_equal(launch->pointers->len, 1);
    assert_memory_equal(launch->pointers->data, (&(Pointer){1, 8, 0}), sizeof(Pointer));
}

TEST(shapes_are_padded_with_ones) {
    g_autoptr(LaunchFile) file =
        read_valid(FILE_OF("'kernel': 'k', 'grid': [4, 2], 'block': 64, 'cluster': [2]"));
    const Launch *launch = file->launches->pdata[0];
    assert_memory_equal(launch->grid, ((unsigned[]){4, 2, 1}), sizeof launch->grid);
    assert_memory_equal(launch->block, ((unsigned[]){64, 1, 1}), sizeof launch->block);
    assert_memory_equal(launch->cluster, ((unsigned[]){2, 1, 1}), sizeof launch->cluster);
}

TEST(indexes_are_chosen_by_a_list) {
    assert_true(launch_indexes_are_valid("0,3,10-12"));
    unsigned chosen = 0;
    for (unsigned i = 0; i < 16; i++)
        chosen |= (unsigned)launch_indexes_hold("0,3,10-12", i) << i;
    assert_int_equal(chosen, 0x1c09);
    for (const char *const *list = (const char *const[]){"", "1,", "-1", "1-", "a", "1\n", NULL};
         *list; list++)
        assert_false(launch_indexes_are_valid(*list));
}

static const Damage damages[] = {
    {"launches[0]: \"grid\" is missing", FILE_OF("'kernel': 'k'")},
    {"\"grid\" must be one to three", FILE_OF("'kernel': 'k', 'grid': [1, 0], 'block': 1")},
    {"\"block\" must be one to three", FILE_OF("'kernel': 'k', 'grid': 1, 'block': [1, 1, 1, 1]")},
    {"unknown key: shard", WITH("'shard': 1")},
    {"is out of range", WITH("'shared': -1")},
    {"duplicate object key", WITH("'grid': 2")},
    {"\"buffers\" must be an array", WITH("'buffers': {}")},
    {"two buffers named", BUFFER("'count': 1}, {'name': 'a', 'count': 1")},
    {"buffers[0]: unknown type \"f8\"", BUFFER("'count': 1, 'type': 'f8'")},
    {"from 1 byte to 256 GiB", BUFFER("'count': 9223372036854775807, 'type': 'f64'")},
    {"unknown fill \"ones\"", BUFFER("'count': 1, 'fill': 'ones'")},
    {"\"seed\" is from 1", BUFFER("'count': 1, 'fill': {'kind': 'xorshift32', 'seed': 0}")},
    {"exclude each other", BUFFER("'count': 1, 'fill': 'zero', 'file': 'x'")},
    {"\"count\" numbers", BUFFER("'count': 2, 'type': 'u8', 'values': [1]")},
    {"there is no file", BUFFER("'count': 1, 'file': 'absent.bin'")},
    {"is no address", BUFFER("'count': 1, 'address': '0xffffffffffffffff'")},
    {"arguments[0]: there is no buffer \"b\"", ARGUMENT("{'buffer': 'b'}")},
    {"does not fit the type u8", ARGUMENT("{'u8': 256}")},
    {"does not fit the type u32", ARGUMENT("{'u32': 1.5}")},
    {"expected such as", ARGUMENT("300")},
    {"pairs of hex digits", ARGUMENT("{'bytes': '123'}")},
    {"an argument has 1 to", ARGUMENT("[]")},
};

static void damage_is_named(void **state) {
    const Damage *damage = *state;
    g_autoptr(ScratchFile) path = scratch_file(damage->text);
    g_autoptr(GError) error = NULL;
    assert_null(launch_file_read(path, &error));
    assert_names_damage(error, path, damage);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_are_filled),
        cmocka_unit_test(a_uniform_fill_keeps_to_its_range_density_and_seed),
        cmocka_unit_test(a_struct_is_laid_out_as_in_c),
        cmocka_unit_test(shapes_are_padded_with_ones),
        cmocka_unit_test(indexes_are_chosen_by_a_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_TABLE(damage_is_named, damages);
}
