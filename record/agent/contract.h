/* What the agent and the recorder agree on. An agent outlives a recorder, so names are for good. */
#pragma once

/* How the agent's file name starts, by which it is found among a JVM's mappings. */
#define AGENT_FILE_PREFIX "libstallrec-agent"

/* The values of `stallrec_agent_state`. */
enum agent_state {
    AGENT_OFF,
    AGENT_ON,
    AGENT_REFUSED, /* the JVM does not give it the events */
};
