/* A profile as SVG: a picture that needs no script, and the data that flame.js redraws it from. */
#pragma once

#include "reports/flame/profile.h"

/* A whole document, with its heading, style and script. */
void flame_svg_standalone(struct markup *markup, const struct profile *profile, const char *scope);

/* A caption and the graph, for an HTML page. With `bins`, it can follow a range of time. */
int flame_svg_embedded(struct db *db, struct markup *markup, const struct profile *profile,
                       const struct flame_bins *bins);
