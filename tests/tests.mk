# Tests, linters and the demo. docs/testing.md describes the targets.

TEST_OUT := $(BUILD)/tests
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
RECORD_UNIT_TESTS := $(filter $(TEST_OUT)/unit/record_%,$(UNIT_TESTS))
VIEW_UNIT_TESTS := $(filter-out $(RECORD_UNIT_TESTS),$(UNIT_TESTS))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
C_WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
JAVA_WORKLOADS := $(wildcard tests/workloads/*.java)
JAVA21_WORKLOADS := $(wildcard tests/workloads/jdk21/*.java)

.PHONY: test-programs unit-tests test-tools workloads
test-programs: all unit-tests test-tools workloads
unit-tests: $(UNIT_TESTS)
test-tools: $(TEST_TOOLS)
workloads: $(C_WORKLOADS) $(if $(JAVA_WORKLOADS),$(TEST_OUT)/workloads/classes.stamp) \
    $(if $(JAVA21_WORKLOADS),$(TEST_OUT)/workloads/classes21.stamp)

$(TEST_OUT)/view.a: $(filter-out %/main.o,$(VIEW_OBJECTS))
$(TEST_OUT)/record.a: $(filter-out %/main.o,$(RECORD_OBJECTS))
$(TEST_OUT)/shared.a: $(call objects,$(SHARED_SOURCES))
$(TEST_OUT)/%.a:
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) qcs $@ $^

$(VIEW_UNIT_TESTS:=.o) $(TEST_TOOLS:=.o): PART_FLAGS = $(VIEW_FLAGS)
$(RECORD_UNIT_TESTS:=.o): PART_FLAGS = $(RECORD_FLAGS)

$(VIEW_UNIT_TESTS): %: %.o $(TEST_OUT)/view.a
	$(LINK) -o $@ $^ $(VIEW_LIBS) -lcmocka

$(RECORD_UNIT_TESTS): %: %.o $(TEST_OUT)/record.a
	$(LINK) -o $@ $^ $(RECORD_LIBS) -lcmocka

$(TEST_TOOLS): %: %.o $(TEST_OUT)/shared.a
	$(LINK) -o $@ $^ $(VIEW_LIBS)

# Workloads are what gets measured, so they never have sanitizers, which fault on their own.
$(C_WORKLOADS): $(BUILD)/%: %.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	$(CC) $(RECORD_FLAGS) $(WARNINGS) -O1 -g -fno-omit-frame-pointer -o $@ $<

$(TEST_OUT)/workloads/classes.stamp: $(JAVA_WORKLOADS)
	@mkdir -p $(@D)/classes
	javac --release 8 -encoding UTF-8 -g -Xlint:all,-options $(WERROR) -d $(@D)/classes $^
	@touch $@

# Without a JDK 21 these are not built, and the tests that need them are skipped.
$(TEST_OUT)/workloads/classes21.stamp: $(JAVA21_WORKLOADS) $(TEST_OUT)/workloads/classes.stamp
	if home=$$(node tests/lib/jdks.js 21); then \
	    "$$home/bin/javac" -encoding UTF-8 -g -Xlint:all $(WERROR) -cp $(@D)/classes \
	        -d $(@D)/classes $(JAVA21_WORKLOADS) && touch $@; \
	fi
