# `make fuzz`, and the same targets with a plain driver for `make test`. See docs/testing.md.

FUZZ_TIME ?= 60
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_OUT := $(TEST_OUT)/fuzz
VIEW_FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/view/*.c))
RECORD_FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/record/*.c))
FUZZ_DRIVER = $(FUZZ_OUT)/replay.o

.PHONY: fuzz fuzzers
test-programs: fuzzers
fuzzers: $(VIEW_FUZZERS) $(RECORD_FUZZERS) $(TEST_OUT)/tools/encode

$(VIEW_FUZZERS:=.o) $(FUZZ_OUT)/analysis.o: PART_FLAGS = $(VIEW_FLAGS)
$(RECORD_FUZZERS:=.o): PART_FLAGS = $(RECORD_FLAGS)
$(FUZZ_OUT)/support.a: $(call objects,$(filter-out %/replay.c,$(wildcard tests/fuzz/*.c)) \
    tests/tools/script/script.c)

$(VIEW_FUZZERS): %: %.o $(filter %.o,$(FUZZ_DRIVER)) $(FUZZ_OUT)/support.a $(TEST_OUT)/view.a
	$(LINK) $(filter -%,$(FUZZ_DRIVER)) -o $@ $^ $(VIEW_LIBS)

$(RECORD_FUZZERS): %: %.o $(filter %.o,$(FUZZ_DRIVER)) $(FUZZ_OUT)/support.a $(TEST_OUT)/record.a
	$(LINK) $(filter -%,$(FUZZ_DRIVER)) -o $@ $^ $(RECORD_LIBS)

fuzz:
	@CLANG='$(CLANG)' scripts/needs.sh --install view record node fuzz
	@echo "Building with libFuzzer and sanitizers"
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(FUZZ_BUILD) CC=$(CLANG) SANITIZE=1 \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' FUZZ_DRIVER=-fsanitize=fuzzer fuzzers
	@BUILD=$(FUZZ_BUILD) node tests/fuzz/run.js $(FUZZ_TIME) $(ONLY)

-include $(wildcard $(FUZZ_OUT)/*/*.d $(TEST_OUT)/tools/*/*.d)
