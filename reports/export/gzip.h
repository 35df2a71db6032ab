/* Writes a gzip stream to a file, whose errors the caller checks. */
#pragma once

#include <stdio.h>

#include "common/alloc.h"
#include "common/buffer.h"

struct gzip;

NEVER_NULL struct gzip *gzip_new(FILE *out);

/* Empties `bytes`. */
void gzip_write(struct gzip *gzip, struct buffer *bytes);

/* Ends the stream, and frees it. */
void gzip_end(struct gzip *gzip);
