/* The events of source `dns`. `trace.probe` is their kind. */
#pragma once

enum lookup_kind {
    LOOKUP_UNSEEN,  /* only its end was seen */
    LOOKUP_FORWARD, /* the text is the name */
    LOOKUP_REVERSE, /* the text is a struct sockaddr */
};
