package workloads;

/** An HTTP server around a Service. Its constructor takes the Service. */
interface Front {
    /** Opens one more free port on loopback, and gives its number. */
    int listen() throws Exception;
}
