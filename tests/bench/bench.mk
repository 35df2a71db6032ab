# Benchmarks against peers. docs/performance.md describes them.

BENCH_OUT := $(BUILD)/tests/bench
BENCH_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
BENCH_SETTINGS := ASYNC_PROFILER RELEASED_STALLREC RELEASED_STALLVIEW BENCH_ROUNDS BENCH_INPUTS JAVA_HOME JDK_CACHE CHROMIUM TEST_TMPDIR

$(BENCH_TOOLS:=.o): PART_FLAGS = $(VIEW_FLAGS) $(RECORD_FLAGS)
$(BENCH_TOOLS): %: %.o $(TEST_OUT)/shared.a
	$(LINK) -o $@ $^ $(VIEW_LIBS) -lbpf

.PHONY: bench bench-programs
bench-programs: all test-tools workloads $(BENCH_TOOLS)

bench:
	@scripts/needs.sh --install view record java node browser bench
	@scripts/install-jdks.sh
	@$(MAKE) $(SUBMAKE_FLAGS) $(NODE_MODULES) bench-programs
	@$(call as_root,$(BENCH_SETTINGS)) BUILD=$(BUILD) node tests/bench/main.js $(ONLY)
