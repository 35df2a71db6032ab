# Tests, linters and the demo. docs/testing.md describes the targets.

TEST_OUT := $(BUILD)/tests
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
RECORD_UNIT_TESTS := $(filter $(TEST_OUT)/unit/record_%,$(UNIT_TESTS))
VIEW_UNIT_TESTS := $(filter-out $(RECORD_UNIT_TESTS),$(UNIT_TESTS))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
C_WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
JAVA_WORKLOADS := $(wildcard tests/workloads/*.java tests/workloads/service/*.java)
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
$(RECORD_UNIT_TESTS:=.o) $(TEST_OUT)/tools/loaded_programs.o: PART_FLAGS = $(RECORD_FLAGS)

$(VIEW_UNIT_TESTS): %: %.o $(TEST_OUT)/view.a
	$(LINK) -o $@ $^ $(VIEW_LIBS) -lcmocka

$(RECORD_UNIT_TESTS): %: %.o $(TEST_OUT)/record.a
	$(LINK) -o $@ $^ $(RECORD_LIBS) -lcmocka

$(TEST_OUT)/tools/encode: $(TEST_OUT)/tools/script/script.o
$(TEST_OUT)/tools/read_log: $(call objects,$(call under,analyze/import/logs analyze/import/text,*.c))
$(TEST_TOOLS): %: %.o $(TEST_OUT)/shared.a
	$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(VIEW_LIBS)

# Workloads are what gets measured, so they never have sanitizers, which fault on their own.
$(C_WORKLOADS): $(BUILD)/%: %.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	$(CC) $(RECORD_FLAGS) $(WARNINGS) -O1 -g -fno-omit-frame-pointer $(LDFLAGS) -o $@ $< $(WORKLOAD_LIBS)
$(TEST_OUT)/workloads/client: WORKLOAD_LIBS = -lssl -lcrypto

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

# The analyzer's tests. It installs nothing, so a test that lacks a tool is skipped.
.PHONY: check
HAS_CMOCKA = $(shell $(PKG_CONFIG) --exists cmocka && echo yes)
CHECK_FILES = $(VIEW_UNIT_TESTS:$(BUILD)/%=%.c) tests/fuzz/replay.test.js \
    $(addprefix tests/e2e/,view_ releases flame page)
check:
	@scripts/needs.sh view check
	@$(MAKE) $(SUBMAKE_FLAGS) stallview $(addprefix $(TEST_OUT)/tools/,encode read_log) \
	    $(VIEW_FUZZERS) $(if $(HAS_CMOCKA),$(VIEW_UNIT_TESTS))
	@TEST_CHECK=1 BUILD=$(BUILD) node tests/main.js $(CHECK_FILES)

# The verdict's figures on the recordings of tests/corpus. SCORE is for the arguments of score.js.
.PHONY: score
score: $(BUILD)/stallview
	@BUILD=$(BUILD) node tests/corpus/score.js $(SCORE)

# The targets below install what they lack, and only then build, in a make of their own.
.PHONY: test test-full demo lint linters format
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
SUBMAKE_FLAGS = --no-print-directory --silent $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))
SANITIZED_BUILD := $(BUILD)/sanitized
STRICT_BUILD := $(BUILD)/strict
NODE_MODULES := node_modules/.package-lock.json

# Starts a command that runs as root and keeps the named variables, which sudo would drop.
as_root = $(if $(shell command -v sudo),scripts/as-root.sh) env "PATH=$$PATH" \
    $(foreach name,$(1),$(if $($(name)),"$(name)=$($(name))"))

$(NODE_MODULES): package-lock.json
	npm ci --no-audit --no-fund

test-full: TEST_FULL = 1
test test-full:
	@scripts/needs.sh --install view record static java node lint test browser install \
	    $(if $(TEST_FULL),deb full)
	@TEST_FULL=$(TEST_FULL) scripts/install-jdks.sh
	@scripts/install-tool.sh k6 k6
	@$(if $(TEST_FULL),scripts/install-tool.sh go go-nocgo)
	@$(MAKE) $(SUBMAKE_FLAGS) $(if $(ONLY),$(NODE_MODULES),linters)
	@echo "Building with sanitizers, and statically"
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(SANITIZED_BUILD) WERROR=-Werror SANITIZE=1 CFLAGS='-O1 -g' test-programs
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(STRICT_BUILD) WERROR=-Werror SANITIZE= static
	@$(call as_root,$(TEST_SETTINGS)) BUILD=$(SANITIZED_BUILD) STATIC_BUILD=$(STRICT_BUILD) \
	    node tests/main.js $(ONLY)
TEST_SETTINGS := TEST_FULL TEST_EVERY TEST_JDKS CI JAVA_HOME JDK_CACHE CHROMIUM TEST_TMPDIR KEEP_SCRATCH

demo:
	@scripts/needs.sh --install view record java
	@echo "Building stallrec and stallview"
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@demo/run.sh $(BUILD) $(BUILD)/demo

C_FOLDERS := $(wildcard analyze bpf cli common record reports schema tests)
C_FILES = $(shell find $(C_FOLDERS) -name '*.[ch]')
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.stamp,$(filter %.c,$(C_FILES)))

lint:
	@scripts/needs.sh --install view record node lint
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going linters

.PHONY: lint-format lint-layers lint-shell lint-scripts
linters: lint-format lint-layers lint-shell lint-scripts $(TIDY_STAMPS)

lint-format:
	@echo clang-format
	clang-format --dry-run --Werror $(C_FILES)

lint-layers:
	@echo layers
	scripts/layers.sh

lint-shell:
	@echo shellcheck
	shellcheck .ci/run $(shell find demo packaging scripts tests -name '*.sh' -o -name '*.p*rm' -o -name '*.postinst')
	shellcheck --shell=bash packaging/completion/*

lint-scripts: $(NODE_MODULES)
	@echo eslint, tsc
	node_modules/.bin/eslint --max-warnings 0 .
	node_modules/.bin/tsc

# The analyzer follows a tenth of its usual paths through a function, which takes a seventh of the time.
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=20000

# A file is checked again only when it, a header that it includes or the checks have changed.
$(BUILD)/tidy/analyze/%.stamp $(BUILD)/tidy/reports/%.stamp $(BUILD)/tidy/cli/%.stamp: PART_FLAGS = $(VIEW_FLAGS)
$(BUILD)/tidy/record/%.stamp: PART_FLAGS = $(RECORD_FLAGS)
$(BUILD)/tidy/tests/%.stamp: PART_FLAGS = $(VIEW_FLAGS) $(RECORD_FLAGS)
$(BUILD)/tidy/bpf/%.stamp: PART_FLAGS = $(BPF_FLAGS)
$(BUILD)/tidy/%.stamp: %.c .clang-tidy
	@echo clang-tidy $<
	@mkdir -p $(@D)
	$(CLANG) $(PART_FLAGS) $(CPPFLAGS) -MM -MP -MT $@ -MF $@.deps $<
	clang-tidy --quiet $< -- $(PART_FLAGS) $(CPPFLAGS) $(TIDY_FLAGS)
	@touch $@
-include $(wildcard $(TIDY_STAMPS:=.deps))

format:
	clang-format -i $(C_FILES)
	$(if $(wildcard $(NODE_MODULES)),node_modules/.bin/eslint --fix .)
