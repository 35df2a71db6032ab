/* A topic, as schema/topics.h defines it. Its texts are untrusted. */
#pragma once

#include "analyze/findings/common/rows.h"
#include "schema/topics.h"

struct topic {
    enum cause_id cause;
    const char *cause_name; /* as recorded: a newer recorder may know more causes */
    enum topic_basis basis;
    const char *subject; /* may be NULL */

    /* Of a caller that is set apart, whose `subject` is made of these two; else NULL. */
    const char *helper, *caller;
    int64_t process; /* its PROCESS_KEY where findings go by process; else 0 */
};

/* From the columns cause, basis and subject, which start at `column`. */
static inline struct topic topic_read(struct query *row, int column, struct intern *texts)
{
    const char *name = intern_keep(texts, query_text(row, column));
    return (struct topic){cause_id_of(name), name, (enum topic_basis)query_int(row, column + 1),
                          .subject = query_keep(row, column + 2, texts)};
}

/* For the condition `cause = :cause AND topic_by = :topic_by AND subject IS :subject`, and for
 * `:topic_process IN (0, PROCESS_KEY)`. */
static inline struct query *topic_bind(struct query *query, const struct topic *topic)
{
    query_bind_text(query, ":cause", topic->cause_name);
    query_bind_int(query, ":topic_by", topic->basis);
    query_bind_text(query, ":subject", topic->subject);
    query_bind_int(query, ":topic_process", topic->process);
    return query;
}

/* Both must have their texts from one set. */
static inline bool topic_equals(const struct topic *a, const struct topic *b)
{
    return a->cause_name == b->cause_name && a->basis == b->basis && a->subject == b->subject &&
           a->process == b->process;
}

/* NULL where it has no stack, or spans methods. */
static inline const char *topic_method(const struct topic *topic)
{
    return topic->helper ? topic->helper : topic->basis == TOPIC_BY_METHOD ? topic->subject : NULL;
}
