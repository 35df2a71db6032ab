/* Usage: encode DIR < TEXT    Writes the recording that TEXT describes; see script/script.h. */
#include <stdbool.h>

#include "tests/tools/script/script.h"

static int append(void *directory, unsigned segment, const struct buffer *frame)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%06u.stall", (const char *)directory, segment);
    FILE *file = fopen(buffer_text(&path), "ab");
    bool written = file && fwrite(frame->bytes, 1, frame->size, file) == frame->size;
    int error = 0;
    if (!file || fclose(file) != 0 || !written)
        error = fail_errno("cannot write %s", buffer_text(&path));
    buffer_free(&path);
    return error;
}

int main(int argc, char **argv)
{
    error_set_program("encode");
    if (argc != 2) {
        notice("usage: encode DIR < TEXT");
        return 2;
    }
    if (script_run(stdin, (struct script_sink){append, argv[1]}) == 0)
        return 0;
    notice("%s", error_message());
    return 1;
}
